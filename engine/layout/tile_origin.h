/* The tile rule: blocks that say where in a larger grid they belong. */
#pragma once

#include "layout/layout.h"

/* Sets each object's decomposed_axes. Call it first. */
void tile_origin_count_axes(struct layout *layout);

/* Takes a block that holds the whole dataset, and trims and positions it as its input says. */
bool tile_origin_find(const struct layout *layout, const struct object_layout *object,
                      const struct input_view *view, struct block *block, struct error *error);

/* The object's rule, with the origin taken for its first axes. */
char *tile_origin_leading_rule(const struct object_layout *object, int axis_count);
