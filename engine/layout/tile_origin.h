/* The tile rule: blocks that say where in a larger grid they belong. */
#pragma once

#include "layout/layout.h"

/* Takes a block that holds the whole dataset, and trims and positions it as its input says. */
bool tile_origin_find(const struct layout *layout, const struct object_layout *object,
                      const struct input_view *view, struct block *block, struct error *error);
