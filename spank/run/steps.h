/* srun answers SIGTERM by killing its tasks, so they can be warned only through Slurm. */
#pragma once

#include "spank/job/process.h"
#include "spank/run/own_job.h"

/* Sends SIGTERM to the tasks of each step that the command has started, and appends its srun. */
void steps_terminate(const struct own_job *own, pid_list *launchers);
