/* What each input brings to an attribute or a scalar. */
#pragma once

#include "layout/layout.h"

struct value_input {
    uint32_t input;
    const struct object_info *info;
};
typedef VEC(struct value_input) value_input_list;

/*
 * At least one, in order. Under -a, the earlier output is taken apart into the values of the files
 * that it was made from, so that appending gives what one merge of them all would.
 */
void value_inputs_list(struct layout *layout, const struct object_layout *object,
                       const value_input_list *given, value_input_list *inputs);
