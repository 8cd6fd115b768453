/* What follows tile: in a rule. */
#pragma once

#include "options/expression.h"

enum tile_number {
    TILE_ORIGIN,
    TILE_INDEX, /* in place of the origin: its place among the tiles */
    TILE_BASE,
    TILE_SIZE,
    TILE_LAST,
    TILE_TILES,
    TILE_COUNT,
    TILE_HALO,
    TILE_HALO_END,
    TILE_NUMBERS
};

/* One KEY=NUMBERS or KEY[AXIS]=NUMBER. */
struct tile_setting {
    const char *key;
    const char *axis; /* its number, or names with | between; NULL for all axes */
    const struct expression *value;
    const struct tile_setting *earlier; /* of the same key */
};

struct tiling {
    const struct tile_setting *settings[TILE_NUMBERS]; /* the last of each key, or NULL */
    const struct expression *fill;                     /* may be NULL */
    const char *dims;
    int axes[32], axis_count; /* that the numbers are for, if given */
    bool fortran_order, origin_in_halo, keeps_outer_halo, holes, shared_edges, ignores_spare;
};

/* `settings` is cut up and kept, and may be NULL. */
bool tiling_parse(char *settings, struct tiling *tiling, struct arena *arena, struct error *error);

/* How many settings give the place of a tile along one axis each. */
int tiling_named_axes(const struct tiling *tiling);
