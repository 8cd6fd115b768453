#include "plan/plan_build.h"

#include <inttypes.h>

#include "plan/default_rules.h"
#include "plan/field_rules.h"
#include "plan/file_count.h"
#include "plan/fill_rule.h"
#include "plan/include_exclude.h"
#include "plan/stack_dimension.h"
#include "plan/unify.h"
#include "plan/value_ranges.h"
#include "read/rule_match.h"
#include "util/text.h"

/* A file of rules may serve several kinds of input, so there it is no fault. */
static void check_rules_match(const struct plan *plan)
{
    AUTO_FREE bool *is_used = xcalloc(plan->rules->rules.count, sizeof *is_used);
    for_each_object (object, plan) {
        AUTO_VEC rule_list naming = rule_match_all(plan->rules, plan->catalog, object->entry);
        vec_each (rule, &naming)
            is_used[*rule - plan->rules->rules.at] = true;
        if (object->rule)
            is_used[object->rule - plan->rules->rules.at] = true;
    }
    vec_each (rule, &plan->rules->rules) {
        if (rule->precedence == FROM_PRESET || is_used[rule - plan->rules->rules.at])
            continue;
        AUTO_FREE char *text =
            text_format("%s '%s' matches nothing in %s or any other input; --dry-run without "
                        "it lists the paths",
                        rule->source, rule->text, plan_input(plan, 0));
        if (rule->precedence == FROM_OPTION)
            notices_fault(plan->notices, rule->text, text);
        else
            notices_add(plan->notices, rule->source, "%s", text);
    }
}

static bool check_required(const struct plan *plan, const struct output_object *object,
                           struct error *error)
{
    const struct entry *entry = object->entry;
    bool has_own_rule = object->rule && object->rule->precedence != FROM_PRESET;
    uint64_t inputs = entry_inputs(entry);
    size_t places = entry->attribute ? entry_inputs(plan->objects[entry->parent].entry)
                                     : plan->set->inputs.count;
    if (has_own_rule || object->rule_kind == RULE_PER_RANK || inputs >= places ||
        !rule_match_is_required(plan->rules, plan->catalog, entry))
        return true;
    AUTO_FREE char *drop = suggest_rule(entry, RULE_DROP);
    return fail(error,
                "%s: %s is in only %" PRIu64 " of the %zu inputs, and would be out of step with "
                "the rest; add it to the others%s%s",
                plan_first_input(plan, object), entry->label, inputs, places,
                entry->attribute ? "" : ", or leave it out with --rule ",
                entry->attribute ? "" : drop);
}

/* What a join to boxes makes takes the place of an input's own. */
static const struct object_info *first_info(const struct catalog *catalog,
                                            const struct entry *entry)
{
    for_each_variant (variant, entry) {
        if (info_is_of_boxes(variant_info(catalog, variant)))
            return variant_info(catalog, variant);
    }
    return variant_info(catalog, entry->variants);
}

static void match_rules(struct plan *plan)
{
    for_each_object (object, plan) {
        object->id = (uint32_t)(object - plan->objects);
        object->entry = &plan->catalog->entries.at[object->id];
        object->info = first_info(plan->catalog, object->entry);
        object->rule = info_is_of_boxes(object->info)
                           ? NULL
                           : rule_match_entry(plan->rules, plan->catalog, object->entry);
        object->rule_kind = object->rule ? object->rule->kind : RULE_NONE;
        object->owners = NOT_FOUND;
        bool is_root = object->entry->parent == NOT_FOUND;
        object->action = object->rule_kind == RULE_DROP && !is_root ? ACTION_DROP : ACTION_NAME;
    }
}

/* What is dropped takes its attributes along, and what is kept keeps the groups above it. */
static bool choose_what_stays(struct plan *plan, struct error *error)
{
    for (size_t i = plan->object_count; i-- > 1;) {
        const struct output_object *object = &plan->objects[i];
        struct output_object *parent = &plan->objects[object->entry->parent];
        if (object->action != ACTION_DROP && !object->entry->attribute)
            parent->action = ACTION_NAME;
    }
    if (!include_exclude_choose(plan, error))
        return false;
    stack_dimension_find(plan);
    for_each_object (object, plan) {
        if (object->entry->attribute && plan->objects[object->entry->parent].action == ACTION_DROP)
            object->action = ACTION_DROP;
    }
    include_exclude_hide_filter_columns(plan);
    return true;
}

static bool choose_shape(struct plan *plan, struct output_object *object, struct error *error)
{
    const struct object_info *info = object->info;
    object->action = info_is_value(info) ? ACTION_VALUE : ACTION_PLACE;
    bool stacks = object->action == ACTION_PLACE && object->rule_kind == RULE_STACK;
    object->rank = info->fields.rank + stacks;
    object->unlimited = info->fields.unlimited << stacks;
    if (object->rank > MAX_RANK)
        return fail(error, "%s: %s has all the %d axes that HDF5 allows; it cannot be stacked",
                    plan_first_input(plan, object), object->entry->label, MAX_RANK);

    return default_rules_choose_axis(plan, object, error);
}

static bool check_moved_alone(const struct plan *plan, const struct entry *entry,
                              struct error *error)
{
    bool is_moved = false;
    for_each_variant (variant, entry)
        is_moved |= variant_info(plan->catalog, variant)->fields.is_moved != 0;
    return !is_moved || entry_inputs(entry) == 1 ||
           fail(error,
                "%s: per-rank puts its objects at %s, which another input has too; give the files "
                "different names",
                plan_input(plan, entry->variants->first_input), entry->label);
}

/* A merged file no longer says where its parts came from. */
static bool check_appendable(const struct plan *plan, const struct output_object *object,
                             struct error *error)
{
    if (!plan->set->inputs.at[object->entry->variants->first_input].is_earlier_output ||
        object->action != ACTION_PLACE)
        return true;
    if (object->rule_kind == RULE_TILE || (object->rule && object->rule->owners))
        return fail(error,
                    "%s: %s cannot be appended to, since the rule for it (%s) needs the whole set; "
                    "merge all the files again without -a",
                    plan_input(plan, 0), object->entry->label, object->rule->source);
    if (object->extends_stack != (object->rule_kind == RULE_STACK))
        return fail(error,
                    "%s: %s %s, by the manifest, so %s cannot extend it; give -a the rules that "
                    "made this file",
                    plan_input(plan, 0), object->entry->label,
                    object->extends_stack ? "is a stack" : "is not a stack",
                    rule_kind_text(object->rule_kind));
    return true;
}

static bool plan_object(struct plan *plan, struct output_object *object, uint32_t scale_axes,
                        struct error *error)
{
    if (!check_moved_alone(plan, object->entry, error))
        return false;
    if (!check_required(plan, object, error))
        return false;
    if (object->rule_kind == RULE_REFUSE)
        return fail(error, "%s: %s: %s", plan_first_input(plan, object), object->entry->label,
                    object->rule->argument);
    if (object->rule_kind != RULE_FIRST && object->rule_kind != RULE_SET &&
        !object->entry->attribute)
        object->info = first_filled_info(plan, object);
    enum object_kind kind = object->info->fields.kind;
    if (kind != KIND_DATASET && kind != KIND_ATTRIBUTE)
        return unify_name(plan, object, error);

    if (rule_is(object->rule, FORM_APART) && kind == KIND_DATASET &&
        rule_match_names(object->rule, plan->catalog, object->entry) &&
        !object->info->fields.is_moved &&
        !plan->set->inputs.at[object->entry->variants->first_input].is_earlier_output)
        return fail(error,
                    "%s: %s is a dataset, and apart is for a group; give it per-rank instead",
                    plan_first_input(plan, object), object->entry->label);
    if (rule_is(object->rule, FORM_FILL) && info_is_value(object->info)) {
        object->rule = NULL; /* a group's rule, and this is no column */
        object->rule_kind = RULE_NONE;
    }

    object->extends_stack =
        variant_info(plan->catalog, object->entry->variants)->fields.stack_height > 0;
    object->rule_kind = default_rule_kind(plan, object, scale_axes);
    if (!choose_shape(plan, object, error))
        return false;
    if (!check_appendable(plan, object, error))
        return false;
    return unify_values(plan, object, error);
}

static bool plan_values(struct plan *plan, struct output_object *object, struct error *error)
{
    if (!field_rules_plan(plan, object, error))
        return false;
    if (!unify_unit_attributes(plan, object, error))
        return false;
    return value_ranges_plan(plan, object, error);
}

/* Whether it is still to be planned. What lies in a faulty object goes with it. */
static bool is_sound(const struct plan *plan, struct output_object *object)
{
    uint32_t parent = object->entry->parent;
    if (parent != NOT_FOUND && plan->objects[parent].is_faulty) {
        object->is_faulty = true;
        object->action = ACTION_DROP;
    }
    return object->action != ACTION_DROP;
}

static void choose_formulas(struct plan *plan)
{
    vec_each (where, &plan->filter->wheres) {
        bool is_literal = where->literal && plan_find(plan, where->literal->condition.path);
        vec_append(&plan->formulas, is_literal ? where->literal : where->formula);
        formula_list_conditions(*vec_last(&plan->formulas), &plan->conditions);
    }
}

bool plan_build(struct plan *plan, const struct scan_result *scan, const struct options *options,
                struct notices *notices, struct error *error)
{
    size_t count = scan->catalog.entries.count;
    *plan =
        (struct plan){.scan = scan,
                      .set = scan->set,
                      .catalog = &scan->catalog,
                      .rules = &scan->rules,
                      .filter = &options->rows.filter,
                      .key = &options->keys.spec,
                      .moves_rows = options_move_rows(&options->rows),
                      .drops_rows = options_filter_rows(&options->rows) || options->rows.parts > 1,
                      .notices = notices,
                      .objects = xcalloc(count, sizeof *plan->objects),
                      .object_count = count};
    match_rules(plan);
    check_rules_match(plan);
    choose_formulas(plan);
    if (options->expect == UNSET && !file_count_check(plan, error))
        notices_fault(notices, "", error->text);
    if (!choose_what_stays(plan, error))
        return false;

    AUTO_FREE uint32_t *scale_axes = default_rules_find_scale_axes(plan);
    for_each_object (object, plan) {
        if (is_sound(plan, object) && !plan_object(plan, object, scale_axes[object->id], error))
            plan_fault(plan, object, error);
        plan->drops_rows |= rule_is(object->rule, FORM_UNIQUE);
    }
    fill_rule_find_tables(plan);
    /* An offset may count the rows of a later entry, and an attribute follows its owner. */
    for_each_object (object, plan) {
        if (is_sound(plan, object) && object->action >= ACTION_VALUE &&
            !plan_values(plan, object, error))
            plan_fault(plan, object, error);
    }
    stack_dimension_plan(plan);
    return true;
}
