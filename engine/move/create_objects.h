/* Creates the output's groups, links, datasets and attributes, on the metadata rank. */
#ifndef H5CONCAT_IO_SKELETON_H
#define H5CONCAT_IO_SKELETON_H

#include "move/output_file.h"

/* Collective. Arrays get no values. */
bool skeleton_write(struct output *output, struct error *error);

#endif
