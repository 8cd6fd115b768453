/*
 * What the user leaves out is gone for good once the inputs are removed, or the job's buffer is
 * wiped. So --remove-inputs then needs --force, and a job gets a warning, unless the merge is
 * reversible.
 */
#pragma once

#include "plan/plan.h"

/* For the datasets and columns that rules, --include and --exclude leave out. */
bool loss_check_datasets(const struct plan *plan, const struct options *options,
                         struct error *error);

/* For anything else. `omitted` describes it, and may be empty. */
bool loss_check(const struct plan *plan, const struct options *options, const strings *omitted,
                struct error *error);
