/* Finds one type and kind for all the variants of an entry, or says why they do not fit. */
#pragma once

#include "plan/plan.h"

/* The entry as the first input in which it has rows describes it, or else the first input. */
const struct object_info *first_filled_info(const struct plan *plan,
                                            const struct output_object *object);

/* For a group, a link or a named type. */
bool unify_name(struct plan *plan, struct output_object *object, struct error *error);

/* For a dataset or an attribute: finds its type. */
bool unify_values(struct plan *plan, struct output_object *object, struct error *error);

/* Refuses a dataset that has an attribute such as scale_factor in only some inputs. */
bool unify_unit_attributes(const struct plan *plan, const struct output_object *object,
                           struct error *error);

/* Whether such an attribute belongs to the packing of its dataset, and what to do if that differs.
 */
bool unit_attribute_packs(const struct plan *plan, const struct entry *attribute);
#define UNPACK_ADVICE "apply each input's own packing with --unpack"

/* Whether such an attribute has a rule meant for it, which a group's or a preset's * is not. */
bool unit_attribute_is_waived(const struct output_object *attribute);
