/* The datasets that keys add to an input. They enter the catalog as if the input had them. */
#pragma once

#include "comm/input_set.h"
#include "options/options.h"
#include "read/catalog.h"

/* For a catalog_hook. */
bool key_datasets_add(const struct key_options *options, const struct input *input,
                      struct catalog *catalog, input_entry_list *input_entries, size_t first,
                      struct error *error);
