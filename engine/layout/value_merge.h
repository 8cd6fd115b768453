/* Merges an attribute or a scalar dataset, whose values the catalog holds. */
#pragma once

#include "layout/value_inputs.h"

/* Whether the merge depends on which input has which value, and not only on the first. */
bool value_needs_input_entries(const struct object_layout *object);

/* Sets the object's value, shape and final type. `given` are by input, if needed. */
bool value_merge(struct layout *layout, struct object_layout *object, const value_input_list *given,
                 struct error *error);
