/* The tiles of one array, taken together. */
#pragma once

#include "layout/layout.h"

/* Finds the grid's shape, and checks that the tiles cover it once. */
bool tile_grid_place(struct layout *layout, struct object_layout *object, struct blocks blocks,
                     struct error *error);
