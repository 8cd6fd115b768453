/* The names of the outputs of --parts. A returned `char *` is the caller's to free. */
#ifndef H5CONCAT_BASE_PARTS_H
#define H5CONCAT_BASE_PARTS_H

#include <stdint.h>

#include "util/error.h"

#define PART_FIELD "{part}"
#define MAX_PARTS 100000

/* Whether -o goes with --parts. `output` is NULL, and `parts` 0, if not given. */
bool parts_check_output(int64_t parts, const char *output, struct error *error);

bool parts_has_field(const char *names);

/* "out.{part}.h5" for "out.h5". */
char *parts_add_field(const char *output);

char *parts_name(const char *names, uint32_t part);

/* From the first component that has the field: what stays the same when the parts are moved. */
const char *parts_own_names(const char *names);

#endif
