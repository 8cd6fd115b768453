/* Turns the rules that compute, and the rules for single columns, into an object's ops. */
#pragma once

#include "plan/plan.h"

/* Whether a column has a rule such as sum, so that the others cannot be concatenated. */
bool field_rules_imply_reduction(const struct plan *plan, const struct output_object *object);

bool field_rules_plan(struct plan *plan, struct output_object *object, struct error *error);

/* One of the object's types without the fields that rules drop; negative if none is left. */
hid_t field_rules_kept_type(const struct plan *plan, const struct output_object *object,
                            struct bytes encoded);

/* A rule, other than a preset's, that drops one of its columns; or NULL. */
const struct rule *field_rules_dropped_by_user(const struct plan *plan,
                                               const struct output_object *object);

/* The first that exists of the datasets, which | separates, as seen from `object`; or NOT_FOUND. */
uint32_t field_rules_find_dataset(const struct plan *plan, const struct output_object *object,
                                  const char *names);
