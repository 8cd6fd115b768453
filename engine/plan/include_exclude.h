/* Which objects --include and --exclude leave in the output. */
#ifndef H5CONCAT_MODEL_SUBSET_H
#define H5CONCAT_MODEL_SUBSET_H

#include "plan/plan.h"

/* Drops the others. Their attributes are left to the caller. */
bool subset_choose(struct plan *plan, struct error *error);

/* Brings back, as hidden, the dropped datasets that decide where rows go. */
void subset_hide_deciders(struct plan *plan);

#endif
