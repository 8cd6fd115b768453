/* Reads a merged file back and compares it with its manifest. It knows nothing of the writing. */
#pragma once

#include "comm/resources.h"
#include "verify/manifest.h"

/*
 * Collective. `name` is what messages call the file at `path`. The error names the first
 * difference, and `faults`, unless it is NULL, gets the others.
 */
bool verify_file(const char *path, const char *name, const struct manifest *manifest,
                 struct resources resources, struct notices *faults, struct error *error);

/* The same, but it takes the statistics and puts them in the manifest, rather than check them. */
bool verify_and_summarise(const char *path, const char *name, struct manifest *manifest,
                          struct resources resources, struct error *error);
