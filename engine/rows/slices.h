/* Cuts tables into slices, and the columns of a slice into tasks. */
#ifndef H5CONCAT_MODEL_SLICES_H
#define H5CONCAT_MODEL_SLICES_H

#include "rows/row_map.h"

/* Slices leave out what --rows does. `round_bytes` is what a rank holds at a time. */
void slices_cut(struct mapping *mapping, uint32_t rank_count, uint64_t round_bytes);

#endif
