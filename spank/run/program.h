/* Runs the user's command as if h5concat were not there: with its streams, and its signals. */
#pragma once

#include "spank/job/live_engine.h"
#include "spank/run/own_job.h"

struct program {
    double stop_at, kill_at; /* by --reserve, or infinite */

    /* The outcome. */
    int exit_status; /* as a shell gives it */
    bool has_started, was_stopped;
};

/* Call first of all. From then on, signals wait until they can be passed on. */
void program_hold_signals(void);

/* Returns when it and all that it has started have ended, but for the live merge. */
void program_run(struct program *program, const word_list *command, const struct own_job *own,
                 struct live_engine *live);
