#include "plan/default_rules.h"

#include <string.h>

#include "plan/field_rules.h"
#include "plan/rule_operands.h"
#include "plan/unify.h"
#include "util/text.h"

/* Whether this variant is the very object that another input's link leads to. */
static bool is_origin(const struct plan *plan, const struct entry *entry,
                      const struct variant *variant, const char *origin)
{
    const char *file = plan->set->inputs.at[variant->first_input].absolute_path;
    if (variant->inputs > 1 || !file || !text_starts_with(origin, file) ||
        origin[strlen(file)] != ':')
        return false;
    AUTO_FREE char *path = path_beside("/", origin + strlen(file) + 1);
    return text_equal(path, entry->path);
}

/* Links in all inputs may lead to one object, such as a shared geometry. */
static bool is_linked_by_all(const struct plan *plan, const struct output_object *object)
{
    const char *origin = NULL;
    for_each_variant (variant, object->entry)
        origin = origin ? origin : variant_info(plan->catalog, variant)->linked_from;
    for_each_variant (variant, object->entry) {
        const char *own = variant_info(plan->catalog, variant)->linked_from;
        if (!origin ||
            !(own ? text_equal(own, origin) : is_origin(plan, object->entry, variant, origin)))
            return false;
    }
    return true;
}

static bool was_kept_once(const struct plan *plan, const struct output_object *object)
{
    const char *path = object->entry->path;
    return id_table_find(&plan->set->earlier_singles, path, strlen(path)) != NOT_FOUND;
}

/* Readers take a dimension scale's name for one string. */
static bool names_scale(const struct plan *plan, const struct entry *entry)
{
    return text_equal(entry->attribute, "NAME") &&
           plan->objects[entry->parent].info->fields.is_scale;
}

/* What the datasets that a dimension scale labels do along that axis. */
enum {
    AXIS_STAYS = 1,
    AXIS_GROWS = 2
};

enum rule_kind default_rule_kind(const struct plan *plan, const struct output_object *object,
                                 uint32_t scale_axes)
{
    const struct rule *rule = object->rule;
    if (object->info->fields.is_moved || object->rule_kind == RULE_PER_RANK ||
        object_labels_stack(plan, object))
        return RULE_FIRST;
    if (object->entry->attribute && unit_attribute_bit(object->entry->attribute) &&
        !unit_attribute_is_waived(object) &&
        plan->objects[object->entry->parent].rule_kind != RULE_FIRST)
        return RULE_SAME;
    if (rule && rule->kind == RULE_OFFSET)
        return rule->owners ? RULE_SUM : RULE_CONCAT;
    if (rule && rule->kind == RULE_TILE && !object->entry->attribute && info_is_value(object->info))
        return RULE_SAME;
    if (rule)
        return rule->kind;
    if (object->extends_stack)
        return RULE_STACK;
    if (field_rules_imply_reduction(plan, object) || scale_axes == AXIS_STAYS)
        return RULE_SAME;
    if (info_is_value(object->info))
        return names_scale(plan, object->entry) ? RULE_FIRST : RULE_NONE;
    if (was_kept_once(plan, object))
        return RULE_SAME;
    /* A link that only one input has is a column like any other, which matters if rows move. */
    const struct variant *variant = object->entry->variants;
    if (plan->moves_rows && object->entry->variant_count == 1 && variant->inputs == 1)
        return RULE_CONCAT;
    return is_linked_by_all(plan, object) ? RULE_FIRST : RULE_CONCAT;
}

bool default_rules_choose_axis(const struct plan *plan, struct output_object *object,
                               struct error *error)
{
    const struct rule *rule = object->rule;
    if (rule_is(rule, FORM_ALONG) && !object->info->fields.is_moved) {
        object->axis = info_axis_of(object->info, object->entry->path, rule->argument);
        return object->axis >= 0 ||
               fail(error,
                    "%s: %s has the dimension %s only where it is empty; mend the rule at %s",
                    plan_first_input(plan, object), object->entry->label, rule->argument,
                    rule->source);
    }
    if (!rule || rule->kind != RULE_CONCAT || rule->form || !rule->argument)
        return true;
    struct operand_place place = {.catalog = plan->catalog, .path = object->entry->path};
    long double axis = object->unlimited ? __builtin_ctz(object->unlimited) : 0;
    if (rule->axis)
        axis = expression_value(rule->axis, operand_first_number, &place);
    if (!(axis >= 0 && axis < (object->rank > 0 ? object->rank : 1)) ||
        (axis > 0 && object->action == ACTION_VALUE))
        return fail(error, "%s: %s has no axis %s to concatenate along; mend the rule at %s",
                    plan_first_input(plan, object), object->entry->label, rule->argument,
                    rule->source);
    object->axis = (int)axis;
    return true;
}

/* The axis that a dataset is going to be concatenated along, or -1. Works on a copy. */
static int growing_axis(const struct plan *plan, struct output_object object)
{
    struct error unused;
    object.rule = object.action == ACTION_DROP ? NULL : object.rule;
    object.extends_stack = object.info->fields.stack_height > 0;
    object.info = first_filled_info(plan, &object);
    object.rank = object.info->fields.rank;
    object.unlimited = object.info->fields.unlimited;
    return default_rule_kind(plan, &object, 0) == RULE_CONCAT &&
                   default_rules_choose_axis(plan, &object, &unused)
               ? object.axis
               : -1;
}

/* Marks each dimension scale with AXIS_STAYS, AXIS_GROWS or both. */
uint32_t *default_rules_find_scale_axes(const struct plan *plan)
{
    uint32_t *axes = xcalloc(plan->object_count, sizeof *axes);
    for_each_object (object, plan) {
        for_each_variant (variant, object->entry) {
            for (struct bytes rest = variant_info(plan->catalog, variant)->scales; rest.size;) {
                int axis = (int)get_u64(&rest);
                uint32_t scale = catalog_find(plan->catalog, get_string(&rest), NULL);
                if (scale != NOT_FOUND)
                    axes[scale] |= axis == growing_axis(plan, *object) ? AXIS_GROWS : AXIS_STAYS;
            }
        }
    }
    return axes;
}
