/*
 * The job as h5concat run sees it, with no plugin to describe it. All of it follows from one packed
 * list, the command's environment with a few variables before it, which is sent to each node.
 */
#pragma once

#include "spank/job/job.h"

struct own_job {
    struct job job;
    struct config config;
    strings variables;
    word_list environment; /* what a merge gets of them */
    char *cpus;
    bool is_in_slurm;
    const char *buffer, *folder;
    unsigned kill_wait;
};

/* Fills the list, on the node of the command. `options` are those of run, or NULL for finish. */
bool own_job_describe(const struct options *options, struct buffer *packed, struct error *error);

/* The job must not be moved, and must be closed even after a failure. */
bool own_job_open(struct own_job *own, struct bytes packed, struct error *error);
void own_job_close(struct own_job *own);
