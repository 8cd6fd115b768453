/* Stage 2: makes the plan, and refuses inputs that no rule can merge. */
#pragma once

#include "plan/plan.h"

/* Free the plan in any case. */
bool plan_build(struct plan *plan, const struct scan_result *scan, const struct options *options,
                struct notices *notices, struct error *error);
