#include "layout/computed_value.h"

#include <math.h>

#include "plan/rule_operands.h"
#include "util/text.h"

struct computation {
    const struct layout *layout;
    struct operand_place place;
    const struct expression *absent, *unsettled;
};

static long double merged_length(struct computation *computation, const struct expression *leaf)
{
    const struct layout *layout = computation->layout;
    const char *path = computation->place.path;
    /* A group's attribute speaks of what the group holds. */
    bool is_of_group = layout_find(layout, path)->info->fields.kind == KIND_GROUP;
    AUTO_FREE char *beside = text_format("%s%s", path, is_of_group ? "/." : "");
    AUTO_FREE char *named = path_beside(beside, leaf->selector.path);
    const struct object_layout *array = layout_find_kept(layout, named);
    int axis = leaf->index < 0 ? 0 : leaf->index;
    if (array && (array->mismatch || array->planned->is_faulty)) /* and that is told */
        return 0;
    if (!array || !object_is_array(array) || axis >= array->rank)
        return NAN;
    if (axis == 0 && object_is_column(array) && layout->plan->drops_rows)
        computation->unsettled = leaf;
    return array->dims[axis];
}

static long double look_up(void *context, const struct expression *leaf)
{
    struct computation *computation = context;
    long double value = leaf->operation == OPERATION_LENGTH
                            ? merged_length(computation, leaf)
                            : operand_first_number(&computation->place, leaf);
    computation->absent = isnan(value) ? leaf : computation->absent;
    return value;
}

char *computed_value_text(const struct layout *layout, const struct object_layout *object,
                          struct error *error)
{
    const struct rule *rule = object->planned->rule;
    struct computation computation = {
        .layout = layout, .place = {.catalog = layout->catalog, .path = object->entry->path}};
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < rule->number_count; i++) {
        long double number = expression_value(&rule->numbers[i], look_up, &computation);
        if (computation.unsettled) {
            error_set(error,
                      "the length of %s is not known while rows are still to be dropped; merge "
                      "without that, or give this another rule",
                      computation.unsettled->text);
            return NULL;
        }
        if (!isfinite(number)) {
            error_set(error, "%s gives no number; mend the rule (%s)",
                      isnan(number) ? computation.absent->text : rule->argument, rule->source);
            return NULL;
        }
        AUTO_FREE char *digits = text_format("%s%.21Lg", i ? "," : "", number);
        buffer_append_text(&text, digits);
    }
    return buffer_take_text(&text);
}
