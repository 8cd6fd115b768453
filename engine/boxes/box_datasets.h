/* The datasets that a join to boxes reads and makes, in the catalog and in the plan. */
#pragma once

#include "boxes/corners.h"
#include "verify/manifest.h"

/*
 * Adds those that it makes to an input, without rows, as a catalog hook does. They take the place
 * of an earlier join's. `corners` are those of --boxes-from, if that is given.
 */
bool box_datasets_add(const struct box_spec *spec, const struct corners *corners,
                      const struct input *input, struct catalog *catalog, input_entry_list *entries,
                      size_t first, struct error *error);

/* Also for a merge without boxes, which must not spoil the join of an input in silence. */
bool box_datasets_plan(struct plan *plan, const struct options *options,
                       const struct manifest *earlier, struct error *error);
