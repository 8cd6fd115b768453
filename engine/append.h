/* Changes to a set after it was found: the earlier output joins it, and damaged inputs leave. */
#pragma once

#include "merge_state.h"

/*
 * Collective, for -a. Puts the existing output first, and lists in `manifest` the inputs that it
 * was made from. None of those may come again.
 */
bool append_with_earlier_output(struct input_set *set, struct manifest *manifest,
                                struct error *error);

/* For -a, once the rules are known: they must include those in the earlier manifest. */
bool append_check_same_rules(struct merge *merge, const struct manifest *manifest,
                             struct error *error);

/* Refuses a rule that is new, and would compute from values that were merged without it. */
bool append_check_new_rules(const struct plan *plan, const struct manifest *manifest,
                            struct error *error);

/* Collective, for `h5concat keys`. It applies no rules, but a later -a must know the old ones. */
bool append_keep_rules(const char *output, struct manifest *manifest, struct error *error);

/* For the rerun of a merge that was published but not finished: it must bring no other inputs. */
bool append_check_none_new(const struct input_set *set, const struct manifest *manifest,
                           struct error *error);

/* Collective, after a failure. Sets aside the inputs that caused it; false if that cannot help. */
bool append_without_damaged(struct merge *merge, struct error *error);
