/*
 * What a merge has to tell the user when it ends. It is collected rather than logged, since a
 * merge may fail later or start again, and since there may be too much to show.
 *
 * A notice has a subject, such as a path, which with its format tells it from others. So one that
 * several sets share is told once, though its text names the inputs of each.
 */
#pragma once

#include "util/buffer.h"
#include "util/error.h"
#include "util/memory.h"

enum {
    MAX_NOTICES = 12, /* of one kind, in a log */
    MAX_FAULTS = 100,
};

enum notice_kind {
    NOTICE_PLAIN,
    NOTICE_WARNING, /* of what is lost or out of step: shown however many notices there are */
    NOTICE_DOUBT,   /* a warning that the result may be wrong: --strict refuses it */
    NOTICE_FAULT,   /* a reason to refuse, kept so that the stage can go on and find the others */
};

struct notice {
    enum notice_kind kind;
    char *key, *text;
};

/* Starts as zeros. */
struct notices {
    struct notice *at;
    size_t count, capacity;
};
void notices_free(struct notices *notices);

void notices_add(struct notices *notices, const char *subject, const char *format, ...)
    PRINTF_LIKE(3);
void notices_doubt(struct notices *notices, const char *subject, const char *format, ...)
    PRINTF_LIKE(3);

/* Adds the warning "TEXT: a, b, c", unless there are no items. */
void notices_warn(struct notices *notices, const char *text, const strings *items);

/* Of several faults with one subject, the first is told. */
void notices_fault(struct notices *notices, const char *subject, const char *text);

/* Fails with the first fault. With `is_strict`, doubts become faults. */
bool notices_check(struct notices *notices, bool is_strict, struct error *error);

struct notices notices_copy(const struct notices *notices);

/* Those from `first` on. */
void notices_encode(const struct notices *notices, size_t first, struct buffer *encoded);
void notices_absorb(struct notices *notices, struct bytes encoded);

/* After a success, and after a failure. */
void notices_log(const struct notices *notices, bool shows_all);
void notices_log_faults(const struct notices *notices, const struct error *error, bool shows_all);
