/* A line of `h5concat doctor`. */
#pragma once

#include "util/error.h"

/* Returns `is_fine`. A fault says how to mend it. */
bool log_check_result(bool is_fine, const char *topic, const char *format, ...) PRINTF_LIKE(3);
