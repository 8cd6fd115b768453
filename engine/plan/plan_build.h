/* The first step of a plan: what stays, by which rule, and in which type. */
#pragma once

#include "plan/plan.h"

/* The plan has only its first four members so far. Free it in any case. */
bool plan_make(struct plan *plan, struct error *error);
