/* The tiles of one array, taken together. */
#pragma once

#include "layout/block.h"

/* Finds the grid's shape, and checks that the tiles cover it once. */
bool tile_grid_place(struct plan *plan, struct output_object *object, struct blocks blocks,
                     struct error *error);
