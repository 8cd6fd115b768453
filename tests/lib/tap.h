/* TAP for tests in C. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

static int tap_count, tap_failures;

__attribute__((format(printf, 2, 3))) static inline bool ok(bool passed, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("%sok %d - ", passed ? "" : "not ", ++tap_count);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
    tap_failures += !passed;
    return passed;
}

static inline void skip(const char *title, const char *reason)
{
    printf("ok %d - %s # SKIP %s\n", ++tap_count, title, reason);
}

/* The exit status. */
static inline int done_testing(void)
{
    printf("1..%d\n", tap_count);
    return tap_failures > 0;
}
