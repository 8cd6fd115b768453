/*
 * A function that can fail returns false and describes the failure in an error that its caller
 * owns. A message names the file, the object, the cause and, after a semicolon, the way out.
 */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct error {
    char text[4096];
    unsigned damaged_input; /* 1 + the input whose bad contents caused it, or 0 */
};

/* The arguments may include error->text, to put context around an earlier message. */
void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);

#define fail(...) (error_set(__VA_ARGS__), (bool)false)
