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
    ERROR_WRITTEN_LATE,   /* an input, after a live merge had published its set */
    ERROR_NO_MEMORY,
    ERROR_NO_DESCRIPTORS,
    ERROR_TRUNCATED,   /* a file is shorter than it says */
    ERROR_UNCONVERTED, /* a value does not fit the type that was asked for */
};

struct error {
    enum error_code code;
    unsigned input;
    char text[4096];
};

/*
 * The arguments may include error->text, to put context around an earlier message. The code becomes
 * ERROR_OTHER even then; to keep it, give error->code to error_set_code.
 */
#define error_set(error, ...) error_set_code(error, ERROR_OTHER, __VA_ARGS__)
void error_set_code(struct error *error, enum error_code code, const char *format, ...)
    PRINTF_LIKE(3);

enum error_code error_code_of_errno(int cause);

#define fail(...) (error_set(__VA_ARGS__), (bool)false)
#define fail_with_code(...) (error_set_code(__VA_ARGS__), (bool)false)
