#include "plan/field_rules.h"

#include <string.h>

#include "hdf5/type_promote.h"
#include "read/rule_match.h"
#include "util/paths.h"
#include "util/text.h"

/* A rule for the whole object silences the column rules of lesser authority. */
static bool is_column_rule(const struct plan *plan, const struct target *target,
                           const struct rule *rule)
{
    return rule->selector.column && !target->form->facts.is_moved &&
           (!target->rule || rule->authority >= target->rule->authority) &&
           rule_names(rule, plan->catalog, target->entry);
}

static bool folds(enum verb verb)
{
    return verb >= VERB_SAME && verb <= VERB_MAX;
}

bool columns_imply_folding(const struct plan *plan, const struct target *target)
{
    vec_each (rule, &plan->rules->rules) {
        if ((folds(rule->verb) || (rule->verb == VERB_SET && form_is_value(target->form))) &&
            is_column_rule(plan, target, rule))
            return true;
    }
    return false;
}

/* An index means the same whether or not the user takes the rows that it counts. */
static uint32_t first_array_matching(const struct plan *plan, const char *glob)
{
    for_each_target (target, plan) {
        bool is_array =
            target->is_excluded ? target->form->facts.rank > 0 : target->action == ACTION_PLACE;
        if (is_array && glob_matches(glob, target->entry->path))
            return target_id(plan, target);
    }
    return NOT_FOUND;
}

/* The first of the datasets, which | separates, that exists. */
static uint32_t find_dataset(const struct plan *plan, const struct target *target,
                             const char *names)
{
    AUTO_STRINGS strings choices = {0};
    text_split(names, '|', &choices);
    vec_each (choice, &choices) {
        AUTO_FREE char *path = path_beside(target->entry->path, text_trim(*choice));
        uint32_t id = catalog_find(plan->catalog, path, NULL);
        if (id == NOT_FOUND && strchr(*choice, '*'))
            id = first_array_matching(plan, path);
        if (id != NOT_FOUND && plan->targets[id].form->facts.kind == KIND_HARD_LINK)
            id = catalog_find(plan->catalog, plan->targets[id].form->link_target, NULL);
        if (id != NOT_FOUND && plan->targets[id].form->facts.kind == KIND_DATASET)
            return id;
    }
    return NOT_FOUND;
}

static bool set_offset(const struct plan *plan, struct target *target, struct lane *lane,
                       struct error *error)
{
    const struct rule *rule = lane->rule;
    if (rule->owners)
        target->owners = find_dataset(plan, target, rule->owners);
    if (rule->owners && (target->owners == NOT_FOUND || rule->selector.column))
        return fail(error, "by= needs a whole dataset, and %s must be one", rule->owners);
    if (target->action == ACTION_VALUE || (!verb_places(target->verb) && !rule->owners))
        return fail(error, "offset is for arrays that are concatenated");

    /* A preset speaks of all that a format may hold, and absent rows shift nothing. */
    lane->base = find_dataset(plan, target, rule->argument);
    if (lane->base == NOT_FOUND)
        return rule->authority == FROM_PRESET ||
               fail(error, "no input has the dataset %s", rule->argument);
    const struct target *base = &plan->targets[lane->base];
    if (base->action == ACTION_DROP && plan->set->inputs.at->is_earlier_output)
        return fail(error,
                    "%s is dropped, so -a cannot count its earlier rows, which only one merge of "
                    "all the files can",
                    base->entry->path);
    if (base->action != ACTION_DROP && (base->verb != VERB_CONCAT || base->axis != 0))
        return fail(error, "%s is not concatenated, so it has no rows to count", base->entry->path);
    return true;
}

static bool lane_from_rule(const struct plan *plan, struct target *target, const struct rule *rule,
                           struct lane *lane, struct error *error)
{
    *lane = (struct lane){WHOLE_ELEMENT, EVERY_COLUMN, rule->verb, rule, .base = NOT_FOUND};
    if (rule->verb == VERB_OFFSET)
        return set_offset(plan, target, lane, error);
    if (rule->verb == VERB_SET) {
        char *end;
        lane->value = strtold(rule->argument, &end);
        return (end > rule->argument && !*end) ||
               fail(error, "an array or a column can only be set to one number");
    }
    if (rule->verb == VERB_REFUSE)
        return fail(error, "%s", rule->argument);
    if (folds(rule->verb) ? verb_places(target->verb)
                          : rule->verb != VERB_DROP && rule->verb != target->verb)
        return fail(error, "a column cannot be merged by %s while the rest is by %s",
                    verb_text(rule->verb), verb_text(target->verb));
    return true;
}

/* Gives the lane's rule to every field. */
static void set_all_members(struct target *target, hid_t type, struct lane lane)
{
    if (H5Tget_class(type) != H5T_COMPOUND)
        lanes_set(&target->lanes, lane);
    for (lane.member = 0; H5Tget_class(type) == H5T_COMPOUND && lane.member < H5Tget_nmembers(type);
         lane.member++)
        lanes_set(&target->lanes, lane);
}

/* The rule that drops a column, or NULL. The last rule of the highest authority decides. */
static const struct rule *column_drop(const struct plan *plan, const struct target *target,
                                      const char *column)
{
    const struct rule *best = NULL;
    vec_each (rule, &plan->rules->rules) {
        if (text_equal(rule->selector.column, column) && is_column_rule(plan, target, rule) &&
            (!best || rule->authority >= best->authority))
            best = rule;
    }
    return best && best->verb == VERB_DROP ? best : NULL;
}

const struct rule *columns_dropped_by_user(const struct plan *plan, const struct target *target)
{
    vec_each (rule, &plan->rules->rules) {
        if (rule->verb == VERB_DROP && rule->authority != FROM_PRESET && rule->selector.column &&
            column_drop(plan, target, rule->selector.column) == rule)
            return rule;
    }
    return NULL;
}

hid_t columns_kept_type(const struct plan *plan, const struct target *target, struct bytes encoded)
{
    AUTO_H5 hid_t type = type_decode(encoded);
    unsigned count = H5Tget_class(type) == H5T_COMPOUND ? (unsigned)H5Tget_nmembers(type) : 0,
             kept = 0;
    AUTO_FREE hid_t *members = xcalloc(count, sizeof *members);
    for (unsigned i = 0; i < count; i++) {
        AUTO_FREE char *field = type_member_name(type, i);
        members[i] =
            column_drop(plan, target, field) ? H5I_INVALID_HID : H5Tget_member_type(type, i);
        kept += members[i] >= 0;
    }
    hid_t result = kept == count ? H5Tcopy(type) : type_with_members(type, members);
    for (unsigned i = 0; i < count; i++)
        h5_release(&members[i]);
    return result;
}

static bool has_field(struct bytes encoded_type, const char *field, int *member)
{
    AUTO_H5 hid_t type = type_decode(encoded_type);
    *member = H5Tget_class(type) == H5T_COMPOUND ? H5Tget_member_index(type, field) : -1;
    return *member >= 0;
}

static bool add_column(const struct plan *plan, struct target *target, hid_t type,
                       const struct rule *rule, struct error *error)
{
    const char *column = rule->selector.column;
    struct lane lane;
    int member;
    if (!lane_from_rule(plan, target, rule, &lane, error))
        return false;
    if (has_field(target->type, column, &member)) {
        lane.member = member;
        lanes_set(&target->lanes, lane);
        return true;
    }
    for_each_use (use, target->entry) {
        if (has_field(use_form(plan->catalog, use)->type, column, &member))
            return true; /* dropped */
    }

    /* The one axis of a dataset is its rows, which differ; they are columns only when folded. */
    const struct form *form = target->form;
    int last = form->facts.rank - 1;
    bool is_rows = last == 0 && !form_is_value(form);
    int64_t width =
        last < 0 || (is_rows && verb_places(target->verb)) ? 0 : (int64_t)form->dims[last];
    if (is_rows && !verb_places(target->verb))
        width = (int64_t)(target->entry->uses->rows / target->entry->uses->inputs);
    if (!text_to_integer(column, 0, width - 1, &lane.column))
        return form->facts.is_empty || rule->authority == FROM_PRESET ||
               fail(error, "it has no column %s", column);
    if (rule->verb == VERB_DROP && (target->action == ACTION_VALUE || target->verb == VERB_TILE ||
                                    target->axis == last || !verb_places(target->verb)))
        return fail(error, "a numbered column can be dropped only where rows are concatenated");
    set_all_members(target, type, lane);
    return true;
}

/* Half floats and odd integers are computed in the narrowest ordinary type that holds them. */
static bool check_numbers(struct plan *plan, struct target *target, hid_t type, struct error *error)
{
    lanes_bind(&target->lanes, type);
    const hid_t ordinary[] = {H5T_NATIVE_INT32, H5T_NATIVE_INT64, H5T_NATIVE_FLOAT};
    vec_each (lane, &target->lanes) {
        for (size_t i = 0; lane_computes(lane) && !lane->format && i < COUNT_OF(ordinary); i++) {
            AUTO_H5 hid_t common = type_common(ordinary[i], type);
            if (common >= 0 && H5Tequal(common, ordinary[i]) > 0)
                target_set_type(plan, target, common);
        }
        if (lane_computes(lane) && !lane->format) {
            AUTO_FREE char *name = type_text(type);
            return fail(error, "%s needs plain numbers, and this is %s", verb_text(lane->verb),
                        name);
        }
    }
    if (target->is_variable && !verb_places(target->verb))
        return fail(error, "the columns of a type with strings or references cannot be folded");
    return true;
}

static bool plan_lanes(struct plan *plan, struct target *target, const struct rule **culprit,
                       struct error *error)
{
    const struct rule *rule = *culprit = target->form->facts.is_moved ? NULL : target->rule;
    AUTO_VEC VEC(const struct rule *) columns = {0};
    for (int authority = FROM_PRESET; authority <= FROM_OPTION; authority++) {
        vec_each (column, &plan->rules->rules) {
            if ((int)column->authority == authority && is_column_rule(plan, target, column))
                vec_append(&columns, column);
        }
    }
    bool computes = rule && rule->verb >= VERB_SUM && rule->verb <= VERB_OFFSET &&
                    !(rule->verb == VERB_SET && target->action == ACTION_VALUE);
    if (target->verb == VERB_TILE && target->entry->attribute)
        return fail(error, "an attribute cannot be tiled");
    if (!computes && !columns.count)
        return true;

    AUTO_H5 hid_t type = columns_kept_type(plan, target, target->type);
    *culprit = columns.count ? *vec_last(&columns) : rule;
    if (type < 0)
        return fail(error, "no field would be left; drop the whole of it");
    target_set_type(plan, target, type);
    struct lane rest = {WHOLE_ELEMENT, EVERY_COLUMN, target->verb, .base = NOT_FOUND};
    *culprit = rule;
    if (computes && !lane_from_rule(plan, target, rule, &rest, error))
        return false;
    set_all_members(target, type, rest);
    vec_each (column, &columns) {
        if (!add_column(plan, target, type, *culprit = *column, error))
            return false;
    }

    /* Dropping fields is the type's work, and leaves the lanes with none. */
    bool works = false;
    vec_each (lane, &target->lanes)
        works |= lane_computes(lane) || lane->verb != target->verb;
    target->lanes.count = works ? target->lanes.count : 0;
    return !works || check_numbers(plan, target, type, error);
}

/* Keys are row numbers in one input's event table, so they shift like any index. */
static bool plan_key_lane(struct plan *plan, struct target *target, struct error *error)
{
    const struct key *key = &plan->options->key;
    AUTO_FREE char *events = path_join(key->table, key->seq);
    uint32_t base = catalog_find(plan->catalog, events, NULL);
    AUTO_H5 hid_t type = type_decode(target->type);
    if (base == NOT_FOUND)
        return true;
    if (!target_is_column(target) || H5Tget_class(type) != H5T_INTEGER)
        return fail(error,
                    "%s: %s: keys need integer rows that are concatenated; leave out -k, or the "
                    "rule for this group",
                    target_first_input(plan, target), target->entry->label);
    vec_append(&target->lanes, (struct lane){WHOLE_ELEMENT, EVERY_COLUMN, VERB_OFFSET, .base = base,
                                             .is_key = true});
    target_set_type(plan, target, H5T_NATIVE_INT64);
    return true;
}

bool columns_plan(struct plan *plan, struct target *target, struct error *error)
{
    const struct entry *entry = target->entry;
    if (target->action == ACTION_PLACE && !target->form->facts.is_moved &&
        text_equal(path_name(entry->path), plan->options->key.seq))
        return plan_key_lane(plan, target, error);

    const struct rule *culprit;
    if (!plan_lanes(plan, target, &culprit, error))
        return fail(error, "%s: %s: %s; mend the rule '%s' (%s)",
                    plan_input(plan, entry->uses->first_input), entry->label, error->text,
                    culprit ? culprit->text : "", culprit ? culprit->source : "");
    if (target->action == ACTION_PLACE && !verb_places(target->verb) && target->lanes.count)
        target->action = ACTION_FOLD;
    return true;
}
