/* Keeps the engine at work beside the job, and passes on what it says. See engine/live.h. */
#pragma once

#include "spank/job/engine_report.h"
#include "spank/job/run_engine.h"

/* Starts as zeros, which stand for none. */
struct live_engine {
    const struct job *job;
    struct engine_run run;
    size_t attempts;
    pid_t process; /* 0 once it has ended */
    int input, output;
    struct buffer printed;
    struct engine_report report;
    struct merge_status status;
};

/* If it cannot, the user is told, and the job goes on. */
void live_engine_start(struct live_engine *live, const struct job *job);

/* Waits for up to `pause_ms` for news. */
void live_engine_attend(struct live_engine *live, int pause_ms);

/* Lets it finish the set at hand, until the deadline. Frees all. */
void live_engine_stop(struct live_engine *live, double deadline);
