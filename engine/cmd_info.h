/* What can be said of a finished file. Everything here is collective. */
#pragma once

#include "verify/manifest.h"

/* `h5concat info`: its groups, its datasets, and its events if it has keys. */
bool info_describe(const char *path, unsigned threads, struct error *error);

/* What its manifest adds to that, if it has one and has not changed since. */
void info_from_manifest(const char *path, bool with_statistics);

/* For `h5concat info --stats`: a manifest that lists what the file holds now. */
bool info_list_datasets(const char *path, struct manifest *manifest, struct error *error);

/* For `h5concat verify`: whether each .seq is in order. Disorder is no failure. */
bool info_check_order(const char *path, const struct manifest *manifest, unsigned threads,
                      bool quiet, struct error *error);

/*
 * For `h5concat verify` of a part: whether the others are there, and from the same merge. `checked`
 * remembers the sets, so that each is looked at once.
 */
bool info_check_part_set(const char *path, const struct manifest *manifest,
                         struct id_table *checked, struct error *error);
