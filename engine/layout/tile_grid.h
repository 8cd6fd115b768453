/* The tiles of one array, taken together. */
#ifndef H5CONCAT_MODEL_MOSAIC_H
#define H5CONCAT_MODEL_MOSAIC_H

#include "layout/block.h"

/* Finds the grid's shape, and checks that the tiles cover it once. */
bool mosaic_place(struct plan *plan, struct target *target, struct blocks blocks,
                  struct error *error);

#endif
