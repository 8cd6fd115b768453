/* Starts a keeper on each node, and talks to them. See keeper.h. */
#pragma once

#include "spank/job/status.h"
#include "spank/run/own_job.h"

struct keepers {
    size_t count;
    int input, output;
    struct buffer printed;
};

/* Returns once all have made their folders. After a failure none is left. */
bool keepers_start(struct keepers *keepers, const struct own_job *own, struct error *error);

void keepers_tell(const struct keepers *keepers, const struct merge_status *status);

/* Whether the step has ended, so that none can be told. */
bool keepers_are_gone(struct keepers *keepers);

/* Has them empty the buffers, and waits for that. True if all is well. */
bool keepers_end(struct keepers *keepers, const struct own_job *own);

/* For a command that did not start. */
void keepers_withdraw(struct keepers *keepers);
