/* The rule fill: an input that lacks a column gives it as many fill values as its table has rows.
 */
#pragma once

#include "plan/plan.h"

/* Links the columns of each table into a ring. */
void fill_rule_find_tables(struct plan *plan);

/* Finds the dataset that the rule names, and the value. */
bool fill_rule_plan(struct plan *plan, struct output_object *object, struct error *error);

/* The rows that the object must have in one input. */
bool fill_rule_rows(const struct output_object *object, const struct input_view *view,
                    uint64_t *rows, struct error *error);

static inline bool object_is_filled(const struct output_object *object)
{
    return object->action == ACTION_PLACE && rule_is(object->rule, FORM_FILL) &&
           object->rule_kind == RULE_CONCAT;
}
