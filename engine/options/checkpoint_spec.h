/* DIR/PATTERN: where a job's checkpoints are kept, and what its tasks call their files. */
#pragma once

#include "util/error.h"

/* Both are patterns. Starts as zeros. */
struct checkpoint_spec {
    char *folder; /* with its closing slash, and without wildcards */
    char *pattern;
};

/* The pattern starts at the file's name, or at the first folder that has a field. */
bool checkpoint_spec_parse(const char *text, struct checkpoint_spec *spec, struct error *error);
void checkpoint_spec_free(struct checkpoint_spec *spec);

/* The end of `path` that would be the file's name within a job's folder; NULL if it does not match.
 */
const char *checkpoint_spec_name(const struct checkpoint_spec *spec, const char *path);
