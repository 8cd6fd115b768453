#include "model/plan.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/match.h"
#include "model/reconcile.h"
#include "model/subset.h"
#include "model/term.h"

void plan_notice(struct plan *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vec_append(&plan->notices, text_vformat(format, arguments));
    va_end(arguments);
}

size_t plan_file_count(const struct plan *plan)
{
    size_t earlier = plan->set->earlier_inputs;
    return plan->set->inputs.count + (earlier ? earlier - 1 : 0);
}

void plan_notice_short_stack(struct plan *plan, const struct target *target)
{
    if (target->dims[0] < plan_file_count(plan))
        plan_notice(plan,
                    "%s is in only %" PRIu64
                    " of the %zu inputs, so its stack has no entry for the others",
                    target->entry->label, (uint64_t)target->dims[0], plan_file_count(plan));
}

struct target *plan_find(const struct plan *plan, const char *path)
{
    uint32_t id = catalog_find(plan->catalog, path, NULL);
    return id == NOT_FOUND ? NULL : &plan->targets[id];
}

const struct target *link_object(const struct plan *plan, const struct target *link)
{
    if (!link->form->link_target || link->form->link_file)
        return NULL;
    AUTO_FREE char *path = path_beside(link->entry->path, link->form->link_target);
    return plan_find(plan, path);
}

void target_set_type(struct plan *plan, struct target *target, hid_t type)
{
    struct buffer encoded = {0};
    type_encode(type, &encoded);
    target->type = (struct bytes){arena_adopt(&plan->arena, encoded.data), encoded.size};
    target->element_size = H5Tget_size(type);
    target->is_variable = type_is_variable(type);
    lanes_bind(&target->lanes, type);
}

bool target_counts(const struct target *target, const struct form *form)
{
    /* Codes write an empty array with whatever type and shape comes to hand. */
    bool may_be_empty = target->verb == VERB_CONCAT || target->verb == VERB_TILE ||
                        (target->verb == VERB_NONE && !target->entry->attribute);
    return !(may_be_empty && form->facts.is_empty && !target->form->facts.is_empty);
}

bool target_takes_first(const struct target *target)
{
    vec_each (lane, &target->lanes) {
        if (lane->verb != VERB_FIRST && lane->verb != VERB_SET)
            return false;
    }
    return target->verb == VERB_FIRST || target->verb == VERB_SET;
}

bool target_labels_stack(const struct plan *plan, const struct target *target)
{
    if (!text_equal(target->entry->attribute, "DIMENSION_LABELS"))
        return false;
    const struct target *owner = &plan->targets[target->entry->parent];
    return owner->action == ACTION_PLACE && owner->verb == VERB_STACK;
}

char *target_suggest(const struct target *target, enum verb verb)
{
    return selector_suggest(target->entry->path, target->entry->attribute, verb_text(verb));
}

char *target_rule_text(const struct target *target)
{
    const struct rule *rule = target->rule;
    if (target->action == ACTION_DROP)
        return xstrdup(verb_text(VERB_DROP));
    if (target->form->facts.is_moved)
        return xstrdup(verb_text(VERB_PER_RANK));
    if (target->action == ACTION_NAME)
        return xstrdup(kind_text(target->form->facts.kind));
    if (target_is_key(target))
        return xstrdup("key");

    struct buffer text = {0};
    bool has_argument = rule && rule->argument && rule->verb != VERB_TILE;
    buffer_append_text(&text, verb_text(has_argument ? rule->verb : target->verb));
    buffer_append_text(&text, has_argument ? ":" : "");
    buffer_append_text(&text, has_argument ? rule->argument : "");
    const struct rule *named = rule;
    vec_each (lane, &target->lanes) {
        if (lane->rule && lane->rule != named && lane->rule->selector.column) {
            named = lane->rule;
            AUTO_FREE char *column =
                text_format(",[%s]=%s%s%s", named->selector.column, verb_text(named->verb),
                            named->argument ? ":" : "", named->argument ? named->argument : "");
            buffer_append_text(&text, column);
        }
    }
    return buffer_take_text(&text);
}

static bool check_rules_match(const struct plan *plan, struct error *error)
{
    vec_each (rule, &plan->rules->rules) {
        bool matched = rule->authority != FROM_OPTION;
        for (size_t i = 0; !matched && i < plan->target_count; i++)
            matched = rule_names(rule, plan->catalog, &plan->catalog->entries.at[i]);
        if (!matched)
            return fail(error,
                        "--rule '%s' matches nothing in %s or any other input; --dry-run "
                        "without it lists the paths",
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

/* Whether this use is the very object that another input's link leads to. */
static bool is_origin(const struct plan *plan, const struct entry *entry, const struct use *use,
                      const char *origin)
{
    const char *file = plan->set->inputs.at[use->first_input].absolute_path;
    if (use->inputs > 1 || !file || !text_starts_with(origin, file) || origin[strlen(file)] != ':')
        return false;
    AUTO_FREE char *path = path_beside("/", origin + strlen(file) + 1);
    return text_equal(path, entry->path);
}

/* Links in all inputs may lead to one object, such as a shared geometry. */
static bool is_borrowed_by_all(const struct plan *plan, const struct target *target)
{
    const char *origin = NULL;
    for_each_use (use, target->entry)
        origin = origin ? origin : use_form(plan->catalog, use)->borrowed_from;
    for_each_use (use, target->entry) {
        const char *own = use_form(plan->catalog, use)->borrowed_from;
        if (!origin ||
            !(own ? text_equal(own, origin) : is_origin(plan, target->entry, use, origin)))
            return false;
    }
    return true;
}

static bool was_kept_once(const struct plan *plan, const struct target *target)
{
    const char *path = target->entry->path;
    return intern_find(&plan->set->earlier_singles, path, strlen(path)) != NOT_FOUND;
}

/* Readers take a dimension scale's name for one string. */
static bool names_scale(const struct plan *plan, const struct entry *entry)
{
    return text_equal(entry->attribute, "NAME") &&
           plan->targets[entry->parent].form->facts.is_scale;
}

/* What the datasets that a dimension scale labels do along that axis. */
enum {
    AXIS_STAYS = 1,
    AXIS_GROWS = 2
};

static enum verb choose_verb(const struct plan *plan, const struct target *target,
                             uint32_t scale_axes)
{
    const struct rule *rule = target->rule;
    if (target->form->facts.is_moved || target->verb == VERB_PER_RANK ||
        target_labels_stack(plan, target))
        return VERB_FIRST;
    if (target->entry->attribute && meaning_bit(target->entry->attribute) &&
        !meaning_is_waived(target) && plan->targets[target->entry->parent].verb != VERB_FIRST)
        return VERB_SAME;
    if (rule && rule->verb == VERB_OFFSET)
        return rule->owners ? VERB_SUM : VERB_CONCAT;
    if (rule && rule->verb == VERB_TILE && !target->entry->attribute && form_is_value(target->form))
        return VERB_SAME;
    if (rule)
        return rule->verb;
    if (target->extends_stack)
        return VERB_STACK;
    if (columns_imply_folding(plan, target) || scale_axes == AXIS_STAYS)
        return VERB_SAME;
    if (form_is_value(target->form))
        return names_scale(plan, target->entry) ? VERB_FIRST : VERB_NONE;
    if (was_kept_once(plan, target))
        return VERB_SAME;
    return is_borrowed_by_all(plan, target) ? VERB_FIRST : VERB_CONCAT;
}

static bool choose_axis(const struct plan *plan, struct target *target, struct error *error)
{
    const struct rule *rule = target->rule;
    if (!rule || rule->verb != VERB_CONCAT || !rule->argument)
        return true;
    long double axis = (long double)rule->axis.constant;
    const struct form *form = term_first_form(&rule->axis, plan->catalog, target->entry->path);
    if (!rule->axis.given)
        axis = target->unlimited ? __builtin_ctz(target->unlimited) : 0;
    else if (rule->axis.choice_count && (!form || !form_numbers(form, &axis, 1)))
        axis = -1;
    if (!(axis >= 0 && axis < (target->rank > 0 ? target->rank : 1)) ||
        (axis > 0 && target->action == ACTION_VALUE))
        return fail(error, "%s: %s has no axis %s to concatenate along; mend the rule at %s",
                    plan_input(plan, target->entry->uses->first_input), target->entry->label,
                    rule->argument, rule->source);
    target->axis = (int)axis;
    return true;
}

/* The axis that a dataset is going to be concatenated along, or -1. Works on a copy. */
static int growing_axis(const struct plan *plan, struct target target)
{
    struct error unused;
    target.rule = target.action == ACTION_DROP ? NULL : target.rule;
    target.extends_stack = target.form->facts.stack_height > 0;
    target.form = first_filled_form(plan, &target);
    target.rank = target.form->facts.rank;
    target.unlimited = target.form->facts.unlimited;
    return choose_verb(plan, &target, 0) == VERB_CONCAT && choose_axis(plan, &target, &unused)
               ? target.axis
               : -1;
}

/* Marks each dimension scale with AXIS_STAYS, AXIS_GROWS or both. */
static uint32_t *find_scale_axes(const struct plan *plan)
{
    uint32_t *axes = xcalloc(plan->target_count, sizeof *axes);
    for_each_target (target, plan) {
        for_each_use (use, target->entry) {
            for (struct bytes rest = use_form(plan->catalog, use)->scales; rest.size;) {
                int axis = (int)get_u64(&rest);
                uint32_t scale = catalog_find(plan->catalog, get_string(&rest), NULL);
                if (scale != NOT_FOUND)
                    axes[scale] |= axis == growing_axis(plan, *target) ? AXIS_GROWS : AXIS_STAYS;
            }
        }
    }
    return axes;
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
                    plan_input(plan, target->entry->uses->first_input), target->entry->label,
                    MAX_RANK);
    target->dims = arena_adopt(&plan->arena, xcalloc((size_t)target->rank + 2, sizeof(hsize_t)));
    for (int axis = 0; axis < form->facts.rank; axis++)
        target->dims[axis + stacks] = form->dims[axis];
    return choose_axis(plan, target, error);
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
                "%s: per-rank puts its objects at %s, which another input has too; give the "
                "files different names",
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
                    "%s: %s cannot be appended to, since the rule for it (%s) needs the whole "
                    "set; merge all the files again without -a",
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
        return fail(error, "%s: %s: %s", plan_input(plan, target->entry->uses->first_input),
                    target->entry->label, target->rule->argument);
    if (target->verb != VERB_FIRST && target->verb != VERB_SET && !target->entry->attribute)
        target->form = first_filled_form(plan, target);
    enum kind kind = target->form->facts.kind;
    if (kind != KIND_DATASET && kind != KIND_ATTRIBUTE)
        return reconcile_name(plan, target, error);

    target->extends_stack = use_form(plan->catalog, target->entry->uses)->facts.stack_height > 0;
    target->verb = choose_verb(plan, target, scale_axes);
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
                    "%s: neither this nor any other input has the key %s in the group %s; "
                    "name the event table's column, as in -k /GROUP/NAME",
                    plan_input(plan, 0), plan->options->key_text, key->table);
    bool is_noticed = false;
    for_each_target (target, plan) {
        if (target->action != ACTION_PLACE || target->rule || target->lanes.count)
            continue;
        const char *path = target->entry->path;
        const char *input = plan_input(plan, target->entry->uses->first_input);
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

    AUTO_FREE uint32_t *scale_axes = find_scale_axes(plan);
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

void plan_free(struct plan *plan)
{
    for_each_target (target, plan)
        free(target->lanes.at);
    free(plan->targets);
    strings_free(&plan->notices);
    arena_free(&plan->arena);
}
