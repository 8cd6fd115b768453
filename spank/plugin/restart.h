/*
 * --h5-concat-checkpoint; see common/checkpoint.h. All of this runs as the user. A failure ends the
 * process, so that no program starts afresh in place of going on.
 */
#pragma once

#include <slurm/spank.h>
#include <stdbool.h>

/* In srun, once it has its job. It chooses the checkpoint, unless a batch script has. */
void restart_prepare_step(spank_t spank, int count, char *const *arguments);

/*
 * In a task that has its folder. A batch script chooses, and any other task restores its file. True
 * if the task has gained variables.
 */
bool restart_prepare_task(spank_t spank, int count, char *const *arguments);
