/* What else in a file speaks of rows by their number, and would be wrong once they have moved. */
#ifndef H5CONCAT_MODEL_CONFLICTS_H
#define H5CONCAT_MODEL_CONFLICTS_H

#include "rows/row_map.h"

/* Before any row is read. Only the metadata rank knows the shapes of stacked scalars. */
bool conflicts_check(const struct mapping *mapping, struct error *error);

#endif
