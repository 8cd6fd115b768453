/*
 * The end of a job, on each of its nodes. They elect a leader, which runs the merge unless the last
 * step has. It then tells each node what to do with the files that are left, and writes the status
 * once they all have.
 */
#pragma once

#include "spank/job/job.h"

/* False if this node has led, and the files are not all merged whole or out of the buffers. */
bool epilog_run(struct job *job);
