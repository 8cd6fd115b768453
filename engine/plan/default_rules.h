/* What is done with a dataset or an attribute: what its rule says, or else what suits it. */
#pragma once

#include "plan/plan.h"

/* By object: for a dimension scale, whether the axes that it labels grow. To be freed. */
uint32_t *default_rules_find_scale_axes(const struct plan *plan);

/* `scale_axes` is the object's own entry of that array. */
enum rule_kind default_rule_kind(const struct plan *plan, const struct output_object *object,
                                 uint32_t scale_axes);

/* Sets the axis of concat. The object must have its rank. */
bool default_rules_choose_axis(const struct plan *plan, struct output_object *object,
                               struct error *error);
