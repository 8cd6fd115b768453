/* Merges an attribute or a scalar dataset, whose values the catalog holds. */
#ifndef H5CONCAT_MODEL_VALUES_H
#define H5CONCAT_MODEL_VALUES_H

#include "plan/plan.h"

/* Whether the merge depends on which input has which value, and not only on the first. */
bool value_needs_holdings(const struct target *target);

/* Sets the target's value, shape and final type. `holdings` are by input, or none if not needed. */
bool value_merge(struct plan *plan, struct target *target, const struct holding *holdings,
                 size_t count, struct error *error);

#endif
