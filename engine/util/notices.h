/*
 * What a merge has to tell the user if it succeeds. It is collected rather than logged, since a
 * merge may fail later or start again, and since there may be too much to show.
 */
#pragma once

#include "util/error.h"
#include "util/memory.h"

enum {
    MAX_NOTICES = 12 /* of one kind, in a log */
};

/* Starts as zeros. */
struct notices {
    strings lines, warnings;
};
void notices_free(struct notices *notices);

void notices_add(struct notices *notices, const char *format, ...) PRINTF_LIKE(2);

/*
 * Adds "TEXT: a, b, c", unless there are no items. A warning is shown however many notices there
 * are, so it is for what is lost or out of step.
 */
void notices_warn(struct notices *notices, const char *text, const strings *items);

void notices_log(const struct notices *notices, bool shows_all);
