/*
 * Whether a checkpoint in the buffer is whole. A job restarts from that, so the test is stricter
 * than for other sets: it must have a file for each task, and unless the job has succeeded, each
 * rank must have begun some other file since it last wrote to its own.
 */
#pragma once

#include "comm/input_set.h"
#include "options/options.h"

/* Sets each checkpoint's is_finished and is_partial, and so its name. `others` are the job's sets.
 */
void wholeness_judge(const struct options *options, set_list *checkpoints, const set_list *others);

/* Makes it partial, and tells why once it is merged. */
void wholeness_deny(struct input_set *checkpoint, const char *reason);
