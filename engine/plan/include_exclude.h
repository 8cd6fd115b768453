/* Which objects --include and --exclude leave in the output. */
#pragma once

#include "plan/plan.h"

/* Drops the others. Their attributes are left to the caller. */
bool include_exclude_choose(struct plan *plan, struct error *error);

/* Brings back, as hidden, the dropped datasets that decide where rows go. */
void include_exclude_hide_filter_columns(struct plan *plan);
