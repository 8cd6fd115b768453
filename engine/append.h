/* -a: the existing output is the first input, and the rules that made it must go on applying. */
#pragma once

#include "plan/plan.h"
#include "verify/manifest.h"

/* Collective. Loads the earlier manifest, and adds the output to the set. */
bool append_open(const struct options *options, struct input_set *set, struct manifest *earlier,
                 struct error *error);

/* The rules and the key must include those of the earlier manifest. */
bool append_check_same_rules(const struct scan_result *scan, const struct key_options *keys,
                             const struct manifest *earlier, struct error *error);

/* Refuses a rule that is new, and would compute from values that were merged without it. */
bool append_check_new_rules(const struct plan *plan, const struct manifest *earlier,
                            struct error *error);

/* Hands on to the next -a the earlier rules that had nothing to drop this time. */
void append_keep_idle_rules(struct manifest *manifest, const struct manifest *earlier);
