/* The tile rule: blocks that say where in a larger grid they belong. */
#ifndef H5CONCAT_MODEL_TILE_H
#define H5CONCAT_MODEL_TILE_H

#include "layout/block.h"

/* Takes a block that holds the whole dataset, and trims and positions it as its input says. */
bool tile_locate(const struct target *target, const struct view *view, struct block *block,
                 struct error *error);

#endif
