/* Enters all that one file holds in a catalog. */
#ifndef H5CONCAT_IO_INVENTORY_H
#define H5CONCAT_IO_INVENTORY_H

#include "io/source.h"
#include "model/catalog.h"

bool inventory_take(struct source *source, struct catalog *catalog, holding_list *holdings,
                    struct error *error);

/* The same for an earlier output, in which the datasets `stacks` have an entry for each input. */
bool inventory_take_stacked(struct source *source, const strings *stacks, struct catalog *catalog,
                            holding_list *holdings, struct error *error);

/* Makes the settled catalog of one file alone. */
bool inventory_of_file(const struct input *file, struct catalog *catalog, struct error *error);

#endif
