/*
 * --h5-concat-live. The batch script's task starts the helper just before it becomes the script,
 * and a job without a script does so in the first task of each step. The helper stays behind for as
 * long as that task lives, and holds a lock in the job's folder until the engine has stopped.
 */
#pragma once

#include "spank/job/job.h"

/* Returns at once, and in a child when all is over. */
void live_daemon_start(struct job *job);

/* Waits for one whose task has ended, until the deadline. */
void live_daemon_await(const struct job *job, double deadline);
