/* Catches an axis that the merge would make longer or shorter than its dimension scale. */
#ifndef H5CONCAT_MODEL_SCALES_H
#define H5CONCAT_MODEL_SCALES_H

#include "plan/plan.h"

/* After placement. `holdings` are those of whole inputs, one input after another. */
bool scales_check(const struct plan *plan, const holding_list *holdings, struct error *error);

#endif
