/* Runs the engine across the job's nodes, and turns its result records into a status. */
#pragma once

#include "spank/job/status.h"

struct engine_run {
    strings launcher;    /* the command that goes before a rank's own */
    strings environment; /* the launcher's */
    bool has_job_failed;
    double deadline;
};

/*
 * Sets the result, and frees the run's lists. False if the engine never came to a result, so that
 * the merge could be tried again.
 */
bool run_engine(const struct job *job, struct engine_run *run, struct merge_status *status);
