/* Refuses what refers to rows by their number, and would be wrong once they have moved. */
#pragma once

#include "rows/row_map.h"

/* Before any row is read. Only the root rank knows the shapes of stacked scalars. */
bool row_checks_conflicts(const struct row_map *row_map, struct error *error);

/* Once the rows are counted. Those that no output gets are a loss (plan/loss_check.h). */
bool row_checks_losses(const struct row_map *row_map, const struct options *options,
                       struct error *error);
