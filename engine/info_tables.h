/* The tables of `h5concat info` that have a line for each dataset. */
#ifndef H5CONCAT_IO_LISTING_H
#define H5CONCAT_IO_LISTING_H

#include "verify/manifest.h"

/* Each dataset's size before and after compression. */
bool listing_of_sizes(const struct input *file, const struct catalog *catalog, struct error *error);

void listing_of_statistics(const struct manifest *manifest);

#endif
