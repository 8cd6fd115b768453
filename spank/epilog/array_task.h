/* The end of a task of an array that has one output. See job/array_folder.h. */
#pragma once

#include "spank/epilog/election.h"
#include "spank/job/status.h"

/* Refuses now what array_task_end would. */
bool array_task_check(const struct job *job, struct error *error);

/*
 * Has all nodes save their files, and merges the array if this task is its last. False, with the
 * status failed, if the files are still to be rescued.
 */
bool array_task_end(struct election *election, struct merge_status *status);
