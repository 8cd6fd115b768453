#include "plan/stack_dimension.h"

#include "util/text.h"

void stack_dimension_find(struct plan *plan)
{
    for_each_object (object, plan) {
        for_each_variant (variant, object->entry) {
            if (variant_info(plan->catalog, variant)->fields.is_stack_dimension)
                plan->stack_dimension = object;
        }
        const struct output_object *dimension = plan->stack_dimension;
        if (dimension && (object == dimension || object->entry->parent == dimension->id)) {
            object->rule = NULL;
            object->rule_kind = RULE_NONE;
            object->action = ACTION_NAME;
            object->is_excluded = false;
        }
    }
}

static bool is_stacked(const struct output_object *object)
{
    return object->info->fields.kind == KIND_DATASET && object->action != ACTION_DROP &&
           object->rule_kind == RULE_STACK;
}

void stack_dimension_plan(struct plan *plan)
{
    const struct output_object *dimension = plan->stack_dimension;
    if (!dimension)
        return;
    bool is_needed = false;
    for_each_object (object, plan) {
        struct error error;
        is_needed |= is_stacked(object);
        if (is_stacked(object) && object->info->fields.is_scale) {
            AUTO_FREE char *same = suggest_rule(object->entry, RULE_SAME);
            error_set(
                &error,
                "%s: %s is a netCDF dimension, which cannot be stacked; exempt it with --rule %s",
                plan_first_input(plan, object), object->entry->label, same);
            plan_fault(plan, object, &error);
        }
        if (is_stacked(object) && entry_inputs(object->entry) < plan->set->inputs.count) {
            AUTO_FREE char *drop = suggest_rule(object->entry, RULE_DROP);
            error_set(
                &error,
                "%s: %s is in only some inputs, so its stack would slip against the dimension "
                "%s; add it to the others, or leave it out with --rule %s",
                plan_first_input(plan, object), object->entry->label, dimension->entry->path, drop);
            plan_fault(plan, object, &error);
        }
        /* It lists the old dimensions. Without it, netCDF goes by the attached scales. */
        if (text_equal(object->entry->attribute, "_Netcdf4Coordinates") &&
            is_stacked(&plan->objects[object->entry->parent]))
            object->action = ACTION_DROP;
    }
    if (is_needed)
        return;
    for_each_object (object, plan) {
        if (object == dimension || object->entry->parent == dimension->id)
            object->action = ACTION_DROP;
    }
    plan->stack_dimension = NULL;
}
