#include "rows/row_checks.h"

#include <inttypes.h>

#include "util/text.h"

struct checker {
    const struct mapping *mapping;
    struct plan *plan;
    const struct target **models; /* by group: a column with rows, which is mapped if any is */
    const char *options;          /* those to blame */
};

static char *options_to_blame(const struct options *options)
{
    const struct {
        const char *name;
        bool is_given;
    } all[] = {{"--rows", options->row_ranges.count > 0},
               {"--where", options->wheres.count > 0},
               {"--shuffle", options->shuffle != UNSET},
               {"--parts", options->parts > 1},
               {"--key-sort", options->key_sort}};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        buffer_append_text(&text, all[i].is_given && text.size ? " and " : "");
        buffer_append_text(&text, all[i].is_given ? all[i].name : "");
    }
    return buffer_take_text(&text);
}

/* `error` has the cause. */
static bool refuse(const struct checker *checker, const struct target *target, struct error *error)
{
    return fail(error,
                "%s: %s %s; merge without %s, or leave it out with --exclude or the rule drop",
                target_first_input(checker->plan, target), target->entry->path, error->text,
                checker->options);
}

static const struct table *group_table(const struct checker *checker, const struct target *member)
{
    return table_of(checker->mapping, checker->models[member->entry->parent]);
}

static bool check_layout(const struct checker *checker, const struct target *target,
                         struct error *error)
{
    bool is_asked = options_move_all_rows(checker->plan->options) || group_table(checker, target);
    if (target->verb == VERB_TILE)
        return !is_asked || fail(error, "is made of tiles (%s), and has no rows that could move",
                                 target->rule->source);
    return !is_asked || target->verb != VERB_CONCAT || target->axis == 0 ||
           fail(error, "is concatenated along axis %d, and only rows can move", target->axis);
}

static bool check_lanes(const struct checker *checker, const struct target *target,
                        struct error *error)
{
    vec_each (lane, &target->lanes) {
        const struct target *base =
            lane->base == NOT_FOUND ? NULL : &checker->plan->targets[lane->base];
        if (base && !lane->is_key && (target_is_mapped(target) || group_table(checker, base)))
            return fail(error, "counts rows of %s, by the offset rule '%s', and would be wrong",
                        base->entry->path, lane->rule->text);
        if (target_is_mapped(target) && target->is_variable && lane->verb == VERB_DROP &&
            lane->column != EVERY_COLUMN)
            return fail(error, "has values of variable length and loses a column, so its rows "
                               "cannot move as well");
    }
    return true;
}

static bool check_scales(const struct checker *checker, const struct target *target,
                         struct error *error)
{
    for (struct bytes rest = target->form->scales; rest.size;) {
        uint64_t axis = get_u64(&rest) + (target->verb == VERB_STACK);
        const struct target *scale = plan_find(checker->plan, get_string(&rest));
        const struct table *own = axis == 0 ? table_of(checker->mapping, target) : NULL;
        if (scale && target_is_array(scale) && !scale->is_hidden && scale->dims[0] &&
            target->dims[0] &&
            !tables_move_alike(checker->mapping, own, table_of(checker->mapping, scale)))
            return fail(error, "would no longer match its dimension scale %s", scale->entry->path);
    }
    return true;
}

static bool check_values(const struct target *target, struct error *error)
{
    bool is_mapped = target_is_mapped(target);
    AUTO_FREE char *missing =
        is_mapped && target->donor ? pipeline_missing_filter(target->donor->filters) : NULL;
    if (missing)
        return fail(error, "is stored under %s, whose plugin is not in HDF5_PLUGIN_PATH", missing);
    if (is_mapped && target_is_key(target) && target_row_bytes(target) != sizeof(int64_t))
        return fail(error, "has not one event for each row");
    return true;
}

/* Groups may share a column through a link, but it has only one order. */
static bool check_link(const struct checker *checker, const struct target *link,
                       struct error *error)
{
    const struct target *object = link_object(checker->plan, link);
    const struct target *beside = object ? checker->models[link->entry->parent] : NULL;
    return !beside || !target_is_column(object) || beside->dims[0] != object->dims[0] ||
           tables_move_alike(checker->mapping, table_of(checker->mapping, beside),
                             table_of(checker->mapping, object)) ||
           fail(error, "is a link to %s, and would no longer match the rows beside it",
                object->entry->path);
}

static bool check_regions(const struct checker *checker, struct error *error)
{
    for_each_target (target, checker->plan) {
        if (!checker->mapping->tables.count || target->action < ACTION_VALUE ||
            !target->is_variable)
            continue;
        AUTO_H5 hid_t type = type_decode(target->type);
        AUTO_FREE char *drop = target_suggest(target, VERB_DROP);
        if (type_contains(type, H5T_STD_REF_DSETREG))
            return fail(error,
                        "%s: %s holds region references, which would select other rows; merge "
                        "without %s, or leave it out with --rule %s",
                        target_first_input(checker->plan, target), target->entry->label,
                        checker->options, drop);
    }
    return true;
}

static bool check_key_missing(const struct checker *checker, struct error *error)
{
    const struct options *options = checker->plan->options;
    const struct event_map *events = &checker->mapping->events;
    return events->table == NOT_FOUND || (uint64_t)options->key_missing >= events->rows ||
           fail(error,
                "--key-missing=%" PRId64 " is also a row of %s, so under %s, rows without an event "
                "would follow that one; give --key-missing=-1",
                options->key_missing, options->key.table, checker->options);
}

static bool is_kept_stack(const struct target *target)
{
    return target->form->facts.kind == KIND_DATASET && target->action != ACTION_DROP &&
           !target->is_hidden && target->verb == VERB_STACK;
}

/* With one sample in each input, what is stacked is a column in all but name. */
static bool check_stacks(const struct checker *checker, struct error *error)
{
    struct plan *plan = checker->plan;
    bool all_move = options_move_all_rows(plan->options);
    AUTO_STRINGS strings whole = {0};
    for_each_target (target, plan) {
        bool is_set_apart = target_is_array(target) && !target_is_column(target) && target->rule &&
                            target->rule->authority != FROM_PRESET;
        if (!is_kept_stack(target) && !is_set_apart)
            continue;
        const struct table *beside = group_table(checker, target);
        bool is_column = beside && beside->rows == target->dims[0];
        AUTO_FREE char *stack = target_suggest(target, VERB_STACK);
        if (is_column && !target->rule)
            return fail(error,
                        "%s: %s is stacked, so it would not move with the rows beside it; merge "
                        "without %s and then reshape that file, or keep it whole with --rule %s",
                        target_first_input(plan, target), target->entry->path, checker->options,
                        stack);
        if (is_column || (all_move && is_kept_stack(target)))
            vec_append(&whole, xstrdup(target->entry->path));
    }
    plan_warn(plan, "what is not concatenated stays whole and in its order", &whole);
    return true;
}

static bool check_something_moves(const struct checker *checker, struct error *error)
{
    if (checker->mapping->tables.count || !options_move_all_rows(checker->plan->options))
        return true;
    for_each_target (target, checker->plan) {
        if (!(target_is_array(target) || is_kept_stack(target)) || !target_bytes(target))
            continue;
        AUTO_FREE char *rule = target_rule_text(target);
        AUTO_FREE char *concat = target_suggest(target, VERB_CONCAT);
        return fail(error,
                    "%s: no rows would move under %s, since neither %s (%s) nor any other dataset "
                    "is concatenated; give --rule %s, or merge first and then reshape that file",
                    target_first_input(checker->plan, target), checker->options,
                    target->entry->path, rule, concat);
    }
    return true;
}

/* A column of a group above it that has as many rows, but goes another way. */
static const struct target *estranged_ancestor(const struct checker *checker,
                                               const struct target *column)
{
    const struct plan *plan = checker->plan;
    const struct table *own = table_of(checker->mapping, column);
    for (uint32_t id = column->entry->parent;
         (id = plan->targets[id].entry->parent) != NOT_FOUND;) {
        const struct target *above = checker->models[id];
        const struct table *other = table_of(checker->mapping, above);
        if (above && above->dims[0] == column->dims[0] &&
            !(own && other && own->seq && other->seq) &&
            !tables_move_alike(checker->mapping, own, other))
            return above;
    }
    return NULL;
}

/* Groups of one length are shuffled and split alike, unless one is filtered. */
static void list_estranged_tables(const struct mapping *mapping, strings *pairs)
{
    vec_each (filtered, &mapping->tables) {
        for (size_t i = 0;
             table_is_filtered(filtered) && !filtered->seq && i < mapping->tables.count; i++) {
            const struct table *other = &mapping->tables.at[i];
            if (other->rows == filtered->rows && !other->seq && !other->is_counts &&
                !table_is_filtered(other))
                vec_append(pairs, text_format("%s from %s", other->group->entry->path,
                                              filtered->group->entry->path));
        }
    }
}

/* In a format such as LH5 a subgroup is part of the table. Elsewhere it may be. */
static bool check_subgroups(const struct checker *checker, struct error *error)
{
    struct plan *plan = checker->plan;
    AUTO_STRINGS strings pairs = {0};
    for_each_target (target, plan) {
        const struct target *above = target_is_column(target) && !target->is_hidden
                                         ? estranged_ancestor(checker, target)
                                         : NULL;
        if (above && plan->rules->preset && !plan->options->allow_ragged)
            return fail(
                error,
                "%s: %s and %s have the same rows, but under %s only one group's would move, which "
                "breaks a %s file; leave one group out with --exclude, or give --allow-ragged",
                target_first_input(plan, target), target->entry->path, above->entry->path,
                checker->options, plan->rules->preset);
        if (above)
            vec_append(&pairs, text_format("%s from %s", target->entry->path, above->entry->path));
    }
    if (!pairs.count && options_move_all_rows(plan->options))
        list_estranged_tables(checker->mapping, &pairs);
    plan_warn(plan, "rows part ways, since they are in different groups", &pairs);
    return true;
}

static void warn_of_missing_keys(const struct checker *checker)
{
    const struct mapping *mapping = checker->mapping;
    struct plan *plan = checker->plan;
    const struct table *events =
        mapping->events.table == NOT_FOUND ? NULL : &mapping->tables.at[mapping->events.table];
    AUTO_STRINGS strings stale = {0};
    AUTO_STRINGS strings unkeyed = {0};
    for_each_target (target, plan) {
        const struct target *model = checker->models[target_id(plan, target)];
        const struct table *own = table_of(mapping, model);
        if (events && model && target->action != ACTION_DROP &&
            !(own && (own->seq || own->is_counts)) && !tables_move_alike(mapping, own, events))
            vec_append(&unkeyed, xstrdup(target->entry->path));
        if (mapping->tables.count && target_is_column(target) && !target_is_key(target) &&
            text_ends_with(target->entry->path, ".seq"))
            vec_append(&stale, xstrdup(target->entry->path));
    }
    plan_warn(plan, "groups without keys do not follow the events", &unkeyed);
    plan_warn(plan, "without the -k that made them, keys are neither followed nor renumbered",
              &stale);
}

bool conflicts_check(const struct mapping *mapping, struct error *error)
{
    struct plan *plan = mapping->plan;
    AUTO_FREE const struct target **models = xcalloc(plan->target_count, sizeof(struct target *));
    AUTO_FREE char *options = options_to_blame(plan->options);
    const struct checker checker = {mapping, plan, models, options};
    for_each_target (target, plan) {
        if (target_is_column(target) && target->dims[0] && !group_table(&checker, target))
            models[target->entry->parent] = target;
    }
    for_each_target (target, plan) {
        bool ok = target->action == ACTION_DROP || check_link(&checker, target, error);
        if (ok && target_is_array(target))
            ok = check_values(target, error) &&
                 (target->is_hidden ||
                  (check_layout(&checker, target, error) && check_lanes(&checker, target, error) &&
                   check_scales(&checker, target, error)));
        if (!ok)
            return refuse(&checker, target, error);
    }
    warn_of_missing_keys(&checker);
    return check_regions(&checker, error) && check_key_missing(&checker, error) &&
           check_something_moves(&checker, error) && check_stacks(&checker, error) &&
           check_subgroups(&checker, error);
}
