/* The merge as a job's last step, from the node of its batch script. */
#pragma once

#include "spank/job/job.h"

/* Leaves a status in the job's folder, unless the merge is for the epilog to make. */
void last_step_run(struct job *job);
