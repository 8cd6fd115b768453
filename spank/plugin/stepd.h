/* In slurmstepd: the job's folder for each step, and the merges during and after the script. */
#pragma once

#include <slurm/spank.h>

#include "util/error.h"

/* As root, before the tasks start. */
bool stepd_prepare(spank_t spank, int count, char *const *arguments, struct error *error);

/* As the user, in a task that is about to start. */
bool stepd_start_task(spank_t spank, int count, char *const *arguments, struct error *error);

/* As root, when a task has ended. */
bool stepd_end_task(spank_t spank, int count, char *const *arguments, struct error *error);
