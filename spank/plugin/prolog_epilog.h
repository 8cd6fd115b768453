/* The prolog and the epilog, which Slurm runs as root on each node. They read its environment. */
#pragma once

#include "spank/plugin/job_folder.h"

/* A failure is for the log alone: reported to Slurm, it would drain the node. */
bool prolog_epilog_start_job(int count, char *const *arguments, struct error *error);
bool prolog_epilog_end_job(enum epilog_entry entry, int count, char *const *arguments,
                           struct error *error);
