/* Enters all that one file holds in a catalog. */
#pragma once

#include "read/catalog.h"
#include "read/input_file.h"

/* In an earlier output, the datasets `stacks` have an entry for each input. */
bool catalog_add_file(struct input_file *source, const strings *stacks, struct catalog *catalog,
                      input_entry_list *input_entries, struct error *error);

/* Makes the settled catalog of one file alone. */
bool catalog_of_file(const struct input *file, struct catalog *catalog, struct error *error);
