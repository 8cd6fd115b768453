/* A line of `h5concat doctor`. */
#ifndef H5CONCAT_BASE_FINDING_H
#define H5CONCAT_BASE_FINDING_H

#include "util/error.h"

/* Returns `is_fine`. A fault says how to mend it. */
bool finding(bool is_fine, const char *topic, const char *format, ...) PRINTF_LIKE(3);

#endif
