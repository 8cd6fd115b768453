/* Starts and ends the helper's children. None of them, nor any of theirs, outlives it. */
#pragma once

#include <sys/types.h>

#include "util/buffer.h"
#include "util/memory.h"

typedef VEC(pid_t) pid_list;

/* Call once. Children that it has by then are none of its business. After a SIGTERM,
 * process_may_go_on is false. */
void process_start(void);

/* Lets that stay true for so long after a SIGTERM. process_run still stops at once. */
void process_set_grace(double seconds);

/* Whether a SIGTERM has come. It then counts no more. */
bool process_take_stop_request(void);

/* When memory runs out, the kernel kills the highest first: from 0, as any process, to 1000. */
void process_set_oom_score(int score);

/* Both are false once `deadline` has passed or the helper was asked to stop. */
bool process_pause_before(double seconds, double deadline);
bool process_may_go_on(double deadline);

/*
 * `output` is the descriptor for both standard output and standard error. It and `input` may be
 * negative. A child with an input of its own is out of the terminal's reach.
 */
pid_t process_spawn(strings *words, strings *environment, const char *work_dir, int input,
                    int output);

/* Waits for up to `pause_ms`, and appends what has come. False at the end of the stream. */
bool process_read(int fd, int pause_ms, struct buffer *output);

/* Cuts the first whole line off `output`, without its end. To be freed; NULL if there is none. */
char *process_take_line(struct buffer *output);

/* To all children but `spared`. False if there are no others, once those that ended are reaped. */
bool process_signal_children(int number, const pid_list *spared);

enum {
    PROCESS_STOPPED = -1
};

/* Returns the wait status, or PROCESS_STOPPED if it had to be stopped. */
int process_run(strings *words, strings *environment, const char *work_dir, double deadline,
                struct buffer *output);

/* The same for a short command. It heeds no SIGTERM, and leaves the other children alone. */
int process_ask(strings *words, strings *environment, double deadline, struct buffer *output);

/* Sends SIGTERM to all that are left, and soon after SIGKILL. */
void process_end_all(void);

/* Whether this one, or any other of this user's, has this NAME=value in its environment. */
bool process_has(pid_t process, const char *variable);
bool process_exists_with(const char *variable);
