#include "layout/value_inputs.h"

#include "hdf5/packed_values.h"

/* `entry` has the shape of one entry, and the values of all. */
static void add_entries(struct layout *layout, struct object_info entry, uint64_t height,
                        value_input_list *inputs)
{
    AUTO_H5 hid_t type = type_decode(entry.type);
    uint64_t volume = shape_volume(entry.fields.rank, entry.dims);
    AUTO_FREE size_t *sizes = packed_element_sizes(type, height * volume, entry.value);
    for (uint64_t i = 0; i < height; i++) {
        entry.value.size = 0;
        for (uint64_t element = 0; element < volume; element++)
            entry.value.size += sizes[i * volume + element];
        vec_append(inputs,
                   (struct value_input){0, arena_copy(&layout->arena, &entry, sizeof entry)});
        if (entry.value.size)
            entry.value.data += entry.value.size;
    }
}

/* The manifest lists stacked datasets. A stacked attribute shows by its one axis too many. */
static bool is_stacked_attribute(const struct layout *layout, const struct object_layout *object,
                                 const struct object_info *earlier, const struct object_info *next)
{
    if (!object->entry->attribute || earlier->fields.rank < 1 ||
        earlier->dims[0] > layout->set->earlier_inputs)
        return false;
    if (object->rule_kind == RULE_NONE)
        return next && earlier->fields.rank == next->fields.rank + 1 && earlier->dims[0] > 1;
    if (object->rule_kind == RULE_CONCAT)
        return next && earlier->fields.rank == 1 && next->fields.rank == 0 && earlier->dims[0] > 0;
    return object->rule_kind == RULE_STACK && earlier->dims[0] > 0 &&
           (!next || earlier->fields.rank == next->fields.rank + 1);
}

/* `next` describes the entry in the first new input that has it, or is NULL. */
static void add_earlier(struct layout *layout, const struct object_layout *object,
                        const struct object_info *earlier, const struct object_info *next,
                        value_input_list *inputs)
{
    struct object_info entry = *earlier;
    if (earlier->fields.stack_height) {
        add_entries(layout, entry, earlier->fields.stack_height, inputs);
    } else if (is_stacked_attribute(layout, object, earlier, next)) {
        entry.fields.rank--;
        entry.dims++;
        add_entries(layout, entry, earlier->dims[0], inputs);
    } else {
        /* Where a value stays only if all agree, each of the earlier files had it. */
        bool was_agreed = object->rule_kind == RULE_NONE || object->rule_kind == RULE_STACK;
        do
            vec_append(inputs, (struct value_input){0, earlier});
        while (was_agreed && inputs->count < layout->set->earlier_inputs);
    }
}

void value_inputs_list(struct layout *layout, const struct object_layout *object,
                       const value_input_list *given, value_input_list *inputs)
{
    AUTO_VEC value_input_list counted = {0};
    vec_each (input, given) {
        if (object_counts(object->planned, input->info))
            vec_append(&counted, *input);
    }
    const struct variant *first = object->entry->variants;
    if (!counted.count)
        vec_append(&counted, (struct value_input){.input = first->first_input,
                                                  .info = variant_info(layout->catalog, first)});

    vec_each (input, &counted) {
        if (layout->set->inputs.at[input->input].is_earlier_output)
            add_earlier(layout, object, input->info, counted.count > 1 ? counted.at[1].info : NULL,
                        inputs);
        else
            vec_append(inputs, *input);
    }
    if (object_takes_first(object->planned))
        inputs->count = 1;
}
