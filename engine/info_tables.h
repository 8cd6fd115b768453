/* The tables of `h5concat info` that have a line for each dataset. */
#pragma once

#include "read/dataset_reader.h"
#include "verify/manifest.h"

/* Each dataset's size before and after compression. */
bool info_tables_sizes(struct reader *reader, const struct catalog *catalog, struct error *error);

void info_tables_statistics(const struct manifest *manifest);
