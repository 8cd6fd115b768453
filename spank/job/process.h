/* Starts and ends the helper's children. None of them, nor any of theirs, outlives it. */
#pragma once

#include <sys/types.h>

#include "util/buffer.h"
#include "util/memory.h"

/* Call once. After a SIGTERM, process_may_go_on is false. */
void process_start(void);

/* When memory runs out, the kernel kills the highest first: from 0, as any process, to 1000. */
void process_set_oom_score(int score);

/* Both are false once `deadline` has passed or the helper was asked to stop. */
bool process_pause_before(double seconds, double deadline);
bool process_may_go_on(double deadline);

/* `output` is the descriptor for both standard output and standard error, or negative. */
pid_t process_spawn(strings *words, strings *environment, const char *work_dir, int output);

enum {
    PROCESS_STOPPED = -1
};

/* Returns the wait status, or PROCESS_STOPPED if it had to be stopped. */
int process_run(strings *words, strings *environment, const char *work_dir, double deadline,
                struct buffer *output);

/* Sends SIGTERM to all that are left, and soon after SIGKILL. */
void process_end_all(void);

/* Whether another process of this user has this NAME=value in its environment. */
bool process_exists_with(const char *variable);
