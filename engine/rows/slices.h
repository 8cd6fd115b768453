/* Cuts tables into slices, and the columns of a slice into tasks. */
#pragma once

#include "rows/row_map.h"

/* Slices leave out what --rows does. `round_bytes` is what a rank holds at a time. */
void slices_cut(struct row_map *row_map, uint32_t rank_count, uint64_t round_bytes);
