/* Brings the forms that an entry has in different inputs to one, or says why they do not fit. */
#pragma once

#include "plan/plan.h"

/* The form of the first input in which the entry has rows, or else of the first. */
const struct object_info *first_filled_info(const struct plan *plan,
                                            const struct output_object *object);

/* For a group, a link or a named type. */
bool unify_name(struct plan *plan, struct output_object *object, struct error *error);

/* For a dataset or an attribute: finds its type. */
bool unify_values(struct plan *plan, struct output_object *object, struct error *error);

/* Refuses a dataset that has an attribute such as scale_factor in only some inputs. */
bool unify_unit_attributes(const struct plan *plan, const struct output_object *object,
                           struct error *error);

/* Whether such an attribute has a rule that was meant for it. A group's, or a preset's *, was not.
 */
bool unit_attribute_is_waived(const struct output_object *attribute);
