/* What the rule sum adds up over the inputs, when a file gets only some of their rows. */
#pragma once

#include "rows/row_map.h"

/* On the root rank, once it is known how many rows stay. */
bool row_sums_check(struct row_map *row_map, struct error *error);

/* Sets the attributes that count their dataset's rows, from the layout's present shapes. */
void row_sums_set_counts(const struct row_map *row_map);
