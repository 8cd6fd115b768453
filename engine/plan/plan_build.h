/*
 * Stage 2: makes the plan. An object that no rule can merge becomes a fault among the notices, and
 * is dropped, so that one run finds all such objects.
 */
#pragma once

#include "plan/plan.h"

/* Free the plan in any case. */
bool plan_build(struct plan *plan, const struct scan_result *scan, const struct options *options,
                struct notices *notices, struct error *error);
