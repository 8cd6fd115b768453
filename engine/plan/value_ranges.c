#include "plan/value_ranges.h"

#include <string.h>

#include "plan/unify.h"
#include "util/text.h"

static const struct range_attribute {
    const char *name;
    enum rule_kind ends[2];
    bool hides; /* readers take a value outside it for a missing one */
} range_attributes[] = {
    {"valid_min", {RULE_MIN}, true},
    {"valid_max", {RULE_MAX}, true},
    {"valid_range", {RULE_MIN, RULE_MAX}, true},
    {"actual_min", {RULE_MIN}, false},
    {"actual_max", {RULE_MAX}, false},
    {"actual_range", {RULE_MIN, RULE_MAX}, false},
};

static const struct range_attribute *find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(range_attributes); i++) {
        if (text_equal(name, range_attributes[i].name))
            return &range_attributes[i];
    }
    return NULL;
}

static bool has_own_rule(const struct output_object *attribute)
{
    const struct rule *rule = attribute->rule;
    return rule && (rule->precedence != FROM_PRESET ||
                    (rule->selector.attribute && !strchr(rule->selector.attribute, '*')));
}

static bool changes_values(const struct output_object *owner)
{
    vec_each (op, &owner->ops) {
        if (op->kind == RULE_SUM || op->kind == RULE_OFFSET || op->kind == RULE_SET)
            return true;
    }
    return false;
}

static uint64_t inputs_with_values(const struct plan *plan, const struct entry *entry)
{
    uint64_t inputs = 0;
    for_each_variant (variant, entry)
        inputs += variant_info(plan->catalog, variant)->fields.is_empty ? 0 : variant->inputs;
    return inputs;
}

static bool drop(struct plan *plan, struct output_object *attribute, const char *reason)
{
    attribute->action = ACTION_DROP;
    notices_add(plan->notices, attribute->entry->label,
                "%s is left out, since %s, so it would not describe the output",
                attribute->entry->label, reason);
    return true;
}

static void widen(struct plan *plan, struct output_object *attribute,
                  const struct range_attribute *range)
{
    size_t count = range->ends[1] ? 2 : 1;
    bool rises = false, falls = false; /* as that of a coordinate may, from its first to its last */
    for_each_variant (variant, attribute->entry) {
        long double ends[2];
        if (info_numbers(variant_info(plan->catalog, variant), ends, 2) != count)
            return;
        rises |= ends[0] < ends[count - 1];
        falls |= ends[0] > ends[count - 1];
    }
    if (rises && falls) {
        drop(plan, attribute, "it rises in some inputs and falls in others");
        return;
    }
    AUTO_H5 hid_t type = type_decode(attribute->type);
    for (size_t i = 0; i < count; i++)
        field_ops_set(&attribute->ops, (struct field_op){.member = WHOLE_ELEMENT,
                                                         .column = i ? 1 : EVERY_COLUMN,
                                                         .kind = range->ends[falls ? 1 - i : i],
                                                         .base = NOT_FOUND});
    field_ops_bind(&attribute->ops, type);
    if (!attribute->ops.at->is_number) {
        attribute->ops.count = 0;
        return;
    }
    attribute->rule_kind = range->ends[falls];
    if (range->hides)
        notices_add(plan->notices, attribute->entry->label,
                    "%s differs between inputs, and is widened to hold all; a value that only its "
                    "own input's limit hid now counts as valid",
                    attribute->entry->label);
}

bool value_ranges_plan(struct plan *plan, struct output_object *attribute, struct error *error)
{
    const struct range_attribute *range = find(attribute->entry->attribute);
    if (!range || has_own_rule(attribute) || attribute->info->fields.is_moved)
        return true;
    const struct output_object *owner = &plan->objects[attribute->entry->parent];
    bool is_one_inputs = owner->rule_kind == RULE_FIRST && !owner->ops.count;
    if (owner->info->fields.kind != KIND_DATASET || is_one_inputs)
        return true;
    if (changes_values(owner))
        return drop(plan, attribute, "a rule changes the values");
    if (!range->hides && plan->drops_rows && owner->rule_kind == RULE_CONCAT)
        return drop(plan, attribute, "a file gets only some of the rows");

    if (inputs_with_values(plan, attribute->entry) < inputs_with_values(plan, owner->entry)) {
        AUTO_FREE char *rule = suggest_rule(attribute->entry, RULE_DROP);
        if (!range->hides)
            return drop(plan, attribute, "only some inputs have it");
        return fail(error,
                    "%s: %s is in only some inputs, and could hide the values of the others; if no "
                    "value here lies outside it, leave it out with --rule %s",
                    plan_first_input(plan, attribute), attribute->entry->label, rule);
    }
    if (attribute->entry->variant_count == 1)
        return true;
    /* Under the rule first, its type is still that of one input. */
    enum rule_kind planned = attribute->rule_kind;
    attribute->rule_kind = RULE_NONE;
    if (!unify_values(plan, attribute, error))
        return false;
    attribute->rule_kind = planned;
    widen(plan, attribute, range);
    return true;
}
