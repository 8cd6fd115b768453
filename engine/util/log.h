/* Lines for the user. Each is written whole, with control characters escaped. */
#pragma once

#include "util/error.h"

/* Every rank runs the same code to the same conclusions; all but one are muted. */
void log_mute(bool mute);

void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_notice(const char *format, ...) PRINTF_LIKE(1);

/* To standard output, with no prefix. */
void log_result(const char *format, ...) PRINTF_LIKE(1);

/* Draws a progress bar if a person is watching. The next line replaces it. */
void log_progress(const char *title, double fraction);
void log_progress_end(void);

/* Seconds on a clock that never jumps. */
double clock_seconds(void);
