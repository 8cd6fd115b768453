/*
 * The end of a job, on each of its nodes. They meet; the first one that came leads. It runs the
 * merge unless the last step has, then tells each node what to do with the files that are left,
 * and reports once they all have.
 */
#pragma once

#include "spank/job/job.h"

void epilog_run(struct job *job);
