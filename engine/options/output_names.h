/* The names of the outputs of --parts. A returned `char *` is the caller's to free. */
#pragma once

#include <stdint.h>

#include "util/error.h"

#define PART_FIELD "{part}"
#define MAX_PARTS 100000

/* Whether -o goes with --parts. `output` is NULL, and `parts` 0, if not given. */
bool output_names_check(int64_t parts, const char *output, struct error *error);

bool output_names_has_part(const char *names);

/* "out.{part}.h5" for "out.h5". */
char *output_names_add_part(const char *output);

char *output_names_fill(const char *names, uint32_t part);

/* From the first component that has the field: what stays the same when the parts are moved. */
const char *output_names_relative(const char *names);
