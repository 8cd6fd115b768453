/* What can be said of a finished file. Both are collective, and print what they find. */
#ifndef H5CONCAT_STAGE_INFO_H
#define H5CONCAT_STAGE_INFO_H

#include "stage/merge.h"

/* `h5concat info`: its groups, and its events if it has keys. It needs no manifest. */
bool info_describe(const char *path, unsigned threads, struct error *error);

/* For `h5concat verify`: whether each .seq is in order. Disorder is no failure. */
bool info_check_order(const char *path, const struct manifest *manifest, unsigned threads,
                      bool quiet, struct error *error);

#endif
