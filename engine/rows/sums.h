/* What the rule sum adds up over the inputs, when a file gets only some of their rows. */
#ifndef H5CONCAT_MODEL_SUMS_H
#define H5CONCAT_MODEL_SUMS_H

#include "rows/row_map.h"

/* On the metadata rank, once it is known how many rows stay. */
bool sums_check(struct mapping *mapping, struct error *error);

/* Sets the attributes that count their dataset's rows, from the shapes that the plan has now. */
void sums_count_part(const struct mapping *mapping);

#endif
