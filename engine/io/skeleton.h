/* Creates the output's groups, links, datasets and attributes, on the metadata rank. */
#ifndef H5CONCAT_IO_SKELETON_H
#define H5CONCAT_IO_SKELETON_H

#include "io/output.h"

bool skeleton_write(struct output *output, struct error *error);

/* Has a new file or group remember the order of its links and attributes, if this form does. */
void skeleton_set_order(hid_t creation, const struct form *form);

#endif
