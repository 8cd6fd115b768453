/* Enters all that one file holds in a catalog. */
#ifndef H5CONCAT_IO_INVENTORY_H
#define H5CONCAT_IO_INVENTORY_H

#include "read/catalog.h"
#include "read/input_file.h"

/* In an earlier output, the datasets `stacks` have an entry for each input. */
bool inventory_take(struct source *source, const strings *stacks, struct catalog *catalog,
                    holding_list *holdings, struct error *error);

/* Makes the settled catalog of one file alone. */
bool inventory_of_file(const struct input *file, struct catalog *catalog, struct error *error);

#endif
