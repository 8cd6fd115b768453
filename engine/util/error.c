#include "util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_set_code(struct error *error, enum error_code code, const char *format, ...)
{
    struct error fresh = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *error = fresh;
}

enum error_code error_code_of_errno(int cause)
{
    if (cause == EMFILE || cause == ENFILE)
        return ERROR_NO_DESCRIPTORS;
    return cause == ENOMEM ? ERROR_NO_MEMORY : ERROR_OTHER;
}
