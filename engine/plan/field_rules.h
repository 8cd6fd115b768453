/* Turns the rules that compute, and the rules for single columns, into a target's lanes. */
#ifndef H5CONCAT_MODEL_COLUMNS_H
#define H5CONCAT_MODEL_COLUMNS_H

#include "plan/plan.h"

/* Whether a column has a rule such as sum, so that the others cannot be concatenated. */
bool columns_imply_folding(const struct plan *plan, const struct target *target);

bool columns_plan(struct plan *plan, struct target *target, struct error *error);

/* One of the target's types without the fields that rules drop; negative if none is left. */
hid_t columns_kept_type(const struct plan *plan, const struct target *target, struct bytes encoded);

/* A rule, other than a preset's, that drops one of its columns; or NULL. */
const struct rule *columns_dropped_by_user(const struct plan *plan, const struct target *target);

#endif
