/* Tiles that know their place among the tiles alone, as Cartesian rank coordinates give it. */
#pragma once

#include "layout/layout.h"

/* Turns each index into an origin: the sum of the lengths of the tiles before it. */
bool tile_index_resolve(const struct layout *layout, const struct object_layout *object,
                        struct blocks blocks, struct error *error);
