/* The engine's command line for a job, within what the job has and the site allows. */
#pragma once

#include "spank/job/job.h"

struct rank_layout {
    unsigned ranks, threads; /* on each node */
    uint64_t memory_mib;     /* of each rank; 0 for no cap */
};

/* Which of a job's merges it is. All zeros is that of the buffer, after a success. */
struct engine_work {
    bool has_job_failed;
    bool has_outputs; /* from an earlier one */
    int64_t live_keep;

    /* For files that have left the buffer. The pattern is relative to their folder, or NULL. */
    const char *saved_folder, *pattern, *output;
    bool has_task_folders;
    bool keeps_inputs; /* and so may replace a partial output, which has no more than they */
};

struct rank_layout engine_args_rank_layout(const struct job *job, const struct engine_work *work);

/* The whole command line, from the engine's path on. */
bool engine_args_build(const struct job *job, const struct engine_work *work, strings *words,
                       struct error *error);

/* How many tasks the job has, or 0 if that is unknown. */
uint64_t engine_args_tasks(const struct job *job);

/* Appends what the engine must know of how the job went, also when the user retries by hand. */
void engine_args_history(const struct job *job, bool has_job_failed, strings *words);
