/*
 * A function that can fail returns false and describes the failure in an error that its caller
 * owns. A message names the file, the object, the cause and, after a semicolon, the way out.
 */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* What a caller may need to tell apart. Nothing decides by the wording of a message. */
enum error_code {
    ERROR_OTHER,
    ERROR_INTERRUPTED,    /* by a signal */
    ERROR_INTERNAL_FAULT, /* a crash that no input explains */
    ERROR_DAMAGED_INPUT,  /* the contents of `input`, which --skip-damaged may leave out */
};

struct error {
    enum error_code code;
    unsigned input;
    char text[4096];
};

/* The arguments may include error->text, to put context around an earlier message. */
void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);

#define fail(...) (error_set(__VA_ARGS__), (bool)false)
