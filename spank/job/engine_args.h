/* The engine's command line for a job, within what the job has and the site allows. */
#pragma once

#include "spank/job/job.h"

struct rank_layout {
    unsigned ranks, threads; /* on each node */
    uint64_t memory_mib;     /* of each rank; 0 for no cap */
};

struct rank_layout engine_args_rank_layout(const struct job *job);

/* The site's options, then the user's. */
void engine_args_options(const struct job *job, strings *words);

/* The whole command line, from the engine's path on. */
bool engine_args_build(const struct job *job, bool has_job_failed, strings *words,
                       struct error *error);

/* Appends what the engine must know of how the job went, also when the user retries by hand. */
void engine_args_history(const struct job *job, bool has_job_failed, strings *words);
