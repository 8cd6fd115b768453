/* What is done with a dataset or an attribute: what its rule says, or else what suits it. */
#ifndef H5CONCAT_MODEL_VERBS_H
#define H5CONCAT_MODEL_VERBS_H

#include "plan/plan.h"

/* By target: for a dimension scale, whether the axes that it labels grow. To be freed. */
uint32_t *verbs_find_scale_axes(const struct plan *plan);

/* `scale_axes` is the target's own of those. */
enum verb verb_for(const struct plan *plan, const struct target *target, uint32_t scale_axes);

/* Sets the axis of concat. The target must have its rank. */
bool verb_choose_axis(const struct plan *plan, struct target *target, struct error *error);

#endif
