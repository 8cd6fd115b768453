/* The engine's command line for a job, within what the job has and the site allows. */
#pragma once

#include "spank/job/job.h"

struct shape {
    unsigned ranks, threads; /* on each node */
    uint64_t memory_mib;     /* of each rank; 0 for no cap */
};

struct shape command_shape(const struct job *job);

/* The site's options, then the user's. */
void command_options(const struct job *job, strings *words);

/* All of it, from the engine's path on. */
bool command_words(const struct job *job, bool has_job_failed, struct shape shape, strings *words,
                   struct error *error);
