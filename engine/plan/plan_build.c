#include "plan/plan_build.h"

#include <math.h>

#include "plan/default_rules.h"
#include "plan/field_rules.h"
#include "plan/include_exclude.h"
#include "plan/unify.h"
#include "read/rule_match.h"
#include "util/paths.h"
#include "util/text.h"

static bool check_rules_match(const struct plan *plan, struct error *error)
{
    vec_each (rule, &plan->rules->rules) {
        bool matched = rule->authority != FROM_OPTION;
        for (size_t i = 0; !matched && i < plan->target_count; i++)
            matched = rule_names(rule, plan->catalog, &plan->catalog->entries.at[i]);
        if (!matched)
            return fail(error,
                        "--rule '%s' matches nothing in %s or any other input; --dry-run without "
                        "it lists the paths",
                        rule->text, plan_input(plan, 0));
    }
    return true;
}

/* A format that records how many files it wrote lets us see that the last ones are missing. */
static bool check_file_count(const struct plan *plan, struct error *error)
{
    const struct selector *expect = &plan->rules->expect;
    uint32_t id = expect->attribute ? catalog_find(plan->catalog, expect->path, expect->attribute)
                                    : NOT_FOUND;
    if (id == NOT_FOUND || plan->options->expect != UNSET)
        return true;
    size_t skipped = plan->set->skipped.count, files = plan_file_count(plan) + skipped;
    const struct entry *entry = &plan->catalog->entries.at[id];
    for_each_use (use, entry) {
        long double count;
        bool is_merged =
            plan->set->inputs.at[use->first_input].is_earlier_output && use->inputs == 1;
        if (!is_merged && form_numbers(use_form(plan->catalog, use), &count, 1) && count >= 1 &&
            count != files)
            return fail(error,
                        "%s: %s says that the set has %s, but the merge has %zu, so rows or tiles "
                        "would be missing or mixed; give that set, or --expect %zu to go ahead",
                        plan_input(plan, use->first_input), entry->label,
                        label_count((uint64_t)fminl(count, UINT32_MAX), "file").text, files,
                        plan->set->inputs.count + skipped -
                            plan->set->inputs.at->is_earlier_output);
    }
    return true;
}

/* What is dropped takes its attributes along, and what is kept keeps the groups above it. */
static bool choose_what_stays(struct plan *plan, struct error *error)
{
    for_each_target (target, plan) {
        target->entry = &plan->catalog->entries.at[target_id(plan, target)];
        target->form = use_form(plan->catalog, target->entry->uses);
        target->rule = rule_for(plan->rules, plan->catalog, target->entry);
        target->verb = target->rule ? target->rule->verb : VERB_NONE;
        target->owners = target->table = NOT_FOUND;
        bool is_root = target->entry->parent == NOT_FOUND;
        target->action = target->verb == VERB_DROP && !is_root ? ACTION_DROP : ACTION_NAME;
    }
    for (size_t i = plan->target_count; i-- > 1;) {
        const struct target *target = &plan->targets[i];
        struct target *parent = &plan->targets[target->entry->parent];
        if (target->action != ACTION_DROP && !target->entry->attribute)
            parent->action = ACTION_NAME;
    }
    if (!subset_choose(plan, error))
        return false;
    for_each_target (target, plan) {
        if (target->entry->attribute && plan->targets[target->entry->parent].action == ACTION_DROP)
            target->action = ACTION_DROP;
    }
    subset_hide_deciders(plan);
    return true;
}

static bool choose_shape(struct plan *plan, struct target *target, struct error *error)
{
    const struct form *form = target->form;
    target->action = form_is_value(form) ? ACTION_VALUE : ACTION_PLACE;
    bool stacks = target->action == ACTION_PLACE && target->verb == VERB_STACK;
    target->rank = form->facts.rank + stacks;
    target->unlimited = form->facts.unlimited << stacks;
    if (target->rank > MAX_RANK)
        return fail(error, "%s: %s has all the %d axes that HDF5 allows; it cannot be stacked",
                    target_first_input(plan, target), target->entry->label, MAX_RANK);
    target->dims = arena_adopt(&plan->arena, xcalloc((size_t)target->rank + 2, sizeof(hsize_t)));
    for (int axis = 0; axis < form->facts.rank; axis++)
        target->dims[axis + stacks] = form->dims[axis];
    return verb_choose_axis(plan, target, error);
}

static bool check_moved_alone(const struct plan *plan, const struct entry *entry,
                              struct error *error)
{
    bool is_moved = false;
    uint64_t inputs = 0;
    for_each_use (use, entry) {
        is_moved |= use_form(plan->catalog, use)->facts.is_moved;
        inputs += use->inputs;
    }
    return !is_moved || inputs == 1 ||
           fail(error,
                "%s: per-rank puts its objects at %s, which another input has too; give the files "
                "different names",
                plan_input(plan, entry->uses->first_input), entry->label);
}

/* A merged file no longer says where its parts came from. */
static bool check_appendable(const struct plan *plan, const struct target *target,
                             struct error *error)
{
    if (!plan->set->inputs.at[target->entry->uses->first_input].is_earlier_output ||
        target->action != ACTION_PLACE)
        return true;
    if (target->verb == VERB_TILE || (target->rule && target->rule->owners))
        return fail(error,
                    "%s: %s cannot be appended to, since the rule for it (%s) needs the whole set; "
                    "merge all the files again without -a",
                    plan_input(plan, 0), target->entry->label, target->rule->source);
    if (target->extends_stack != (target->verb == VERB_STACK))
        return fail(error,
                    "%s: %s %s, by the manifest, so %s cannot extend it; give -a the rules that "
                    "made this file",
                    plan_input(plan, 0), target->entry->label,
                    target->extends_stack ? "is a stack" : "is not a stack",
                    verb_text(target->verb));
    return true;
}

static bool plan_target(struct plan *plan, struct target *target, uint32_t scale_axes,
                        struct error *error)
{
    if (!check_moved_alone(plan, target->entry, error))
        return false;
    if (target->verb == VERB_REFUSE)
        return fail(error, "%s: %s: %s", target_first_input(plan, target), target->entry->label,
                    target->rule->argument);
    if (target->verb != VERB_FIRST && target->verb != VERB_SET && !target->entry->attribute)
        target->form = first_filled_form(plan, target);
    enum kind kind = target->form->facts.kind;
    if (kind != KIND_DATASET && kind != KIND_ATTRIBUTE)
        return reconcile_name(plan, target, error);

    target->extends_stack = use_form(plan->catalog, target->entry->uses)->facts.stack_height > 0;
    target->verb = verb_for(plan, target, scale_axes);
    return choose_shape(plan, target, error) && check_appendable(plan, target, error) &&
           reconcile_values(plan, target, error);
}

/* Without -k, keys that the inputs bring would point at the wrong events. */
static bool check_keys(struct plan *plan, struct error *error)
{
    const struct key *key = &plan->options->key;
    AUTO_FREE char *seq = key->table ? path_join(key->table, key->seq) : NULL;
    if (seq && catalog_find(plan->catalog, seq, NULL) == NOT_FOUND)
        return fail(error,
                    "%s: neither this nor any other input has the key %s in the group %s; name the "
                    "event table's column, as in -k /GROUP/NAME",
                    plan_input(plan, 0), plan->options->key_text, key->table);
    bool is_noticed = false;
    for_each_target (target, plan) {
        if (target->action != ACTION_PLACE || target->rule || target->lanes.count)
            continue;
        const char *path = target->entry->path;
        const char *input = target_first_input(plan, target);
        if (!text_ends_with(path, ".seq") || plan->set->inputs.count == 1)
            continue;
        const struct use *use = target->entry->uses;
        if (plan->set->inputs.at[use->first_input].is_earlier_output &&
            target->entry->use_count == 1 && use->inputs == 1)
            return fail(error,
                        "%s: %s would have no keys for the new rows; give the -k that made it",
                        input, path);
        if (!is_noticed)
            plan_notice(plan,
                        "%s: the keys in %s will be wrong in the merged file; give the -k that "
                        "made them, and they are renumbered",
                        input, path);
        is_noticed = true;
    }
    return true;
}

bool plan_make(struct plan *plan, struct error *error)
{
    plan->target_count = plan->catalog->entries.count;
    plan->targets = xcalloc(plan->target_count, sizeof *plan->targets);
    if (!check_rules_match(plan, error) || !check_file_count(plan, error) ||
        !choose_what_stays(plan, error))
        return false;

    AUTO_FREE uint32_t *scale_axes = verbs_find_scale_axes(plan);
    for_each_target (target, plan) {
        if (target->action != ACTION_DROP &&
            !plan_target(plan, target, scale_axes[target_id(plan, target)], error))
            return false;
    }
    /* An offset may count the rows of a later entry, and an attribute follows its owner. */
    for_each_target (target, plan) {
        if (target->action >= ACTION_VALUE &&
            !(columns_plan(plan, target, error) && reconcile_meanings(plan, target, error)))
            return false;
    }
    return check_keys(plan, error);
}
