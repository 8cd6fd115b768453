/* Runs the engine across the job's nodes, and makes an outcome of what it says. */
#pragma once

#include "spank/epilog/mailbox.h"
#include "spank/job/status.h"

struct attempt {
    bool has_job_failed;
    double deadline;
    /* NULL in the last step: */
    const struct mailbox *mailbox;
    const word_list *hosts;
};

/* Sets the result. False if the engine never came to one, so that it could be tried again. */
bool run_engine(const struct job *job, const struct attempt *attempt, struct merge_status *status);
