/* The merge as a job's last step, from the node of its batch script. */
#ifndef H5CONCAT_SPANK_JOB_LAST_STEP_H
#define H5CONCAT_SPANK_JOB_LAST_STEP_H

#include "spank/job/job.h"

/* Leaves an outcome in the job's folder, unless the merge is for the epilog to make. */
void last_step_run(struct job *job);

#endif
