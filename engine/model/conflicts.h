/* What else in a file speaks of rows by their number, and would be wrong once they have moved. */
#ifndef H5CONCAT_MODEL_CONFLICTS_H
#define H5CONCAT_MODEL_CONFLICTS_H

#include "model/mapping.h"

/* Before any row is read. */
bool conflicts_check(const struct mapping *mapping, struct error *error);

/* Once it is known how many rows stay. */
bool conflicts_check_sums(const struct mapping *mapping, struct error *error);

#endif
