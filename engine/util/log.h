/*
 * Messages for the user. Each line is written whole, with control characters escaped. Under a job's
 * helper they become result records; see records.h.
 */
#pragma once

#include "util/buffer.h"
#include "util/error.h"

/* Every rank runs the same code to the same conclusions; all but one are muted. */
void log_mute(bool mute);

/*
 * Until it is called with NULL, messages and records go into `held`, so that the root rank of a
 * group can send them to the one that speaks for all, which passes them to log_release.
 */
void log_hold(struct buffer *held);
void log_release(struct bytes held);

void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_further_fault(const char *format, ...) PRINTF_LIKE(1); /* after an error */

/* A notice that was given before is left out, since several sets may give rise to it. */
void log_notice(const char *format, ...) PRINTF_LIKE(1);

/* True the first time that this process asks about `key`. */
bool log_is_news(const char *key);

/* A notice whose key was news. If it is held, the rank that releases it asks again. */
void log_news(const char *key, const char *text);

/* What is still held, for a process that must end. Safe in a signal handler. */
void log_last_words(void);

/* The error that ends the process. Safe in a signal handler, for one thread, and never muted. */
void log_fatal(enum error_code code, const char *subject, const char *message);

/* To standard output, with no prefix. */
void log_result(const char *format, ...) PRINTF_LIKE(1);

/* A line of `h5concat doctor`. Returns `is_fine`. A fault says how to mend it. */
bool log_check_result(bool is_fine, const char *topic, const char *format, ...) PRINTF_LIKE(3);

/* A limit of the site that is no fault. */
void log_check_note(const char *topic, const char *format, ...) PRINTF_LIKE(2);

/* Draws a progress bar, unless it is hidden or standard error is no terminal. The next line
 * replaces it. */
void log_hide_progress(bool hide);
void log_progress(const char *title, double fraction);
void log_progress_end(void);

/* Seconds on a clock that never jumps. */
double clock_seconds(void);
