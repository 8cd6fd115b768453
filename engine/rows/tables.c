#include "rows/tables.h"

#include <inttypes.h>

#include "util/paths.h"
#include "util/text.h"

/* What the options say of a group. */
struct role {
    const struct target *seq;
    const struct target *tested; /* by its first --where */
    const struct row_choice *choice;
    const struct target *first; /* column with rows */
    bool has_columns, is_noticed;
};

struct finder {
    struct mapping *mapping;
    struct plan *plan;
    struct role *roles; /* by target */
    struct intern keys; /* of the tables */
    bool all_move, events_move;
};

static struct role *role_of(const struct finder *finder, const struct target *member)
{
    return &finder->roles[member->entry->parent];
}

static bool is_seq_cnt(const struct finder *finder, const struct target *target)
{
    return role_of(finder, target)->seq &&
           text_equal(path_name(target->entry->path), finder->plan->options->key.counts);
}

static bool note_condition(struct finder *finder, const struct condition *condition,
                           struct error *error)
{
    const struct plan *plan = finder->plan;
    const struct target *target = plan_find(plan, condition->path);
    if (!target)
        return fail(error,
                    "--where '%s': neither %s nor any other input has %s; --dry-run without it "
                    "lists the paths",
                    condition->text, plan_input(plan, 0), condition->path);
    const struct target *object = link_object(plan, target);
    if (object)
        return fail(error, "%s: --where '%s': %s is a link; name %s, to which it leads",
                    target_first_input(plan, target), condition->text, condition->path,
                    object->entry->path);
    if (!target_is_column(target) || is_seq_cnt(finder, target)) {
        AUTO_FREE char *rule = target_rule_text(target);
        return fail(error,
                    "%s: --where '%s': %s (%s) has no value for each row of its group; name a "
                    "dataset whose rows are concatenated",
                    target_first_input(plan, target), condition->text, condition->path,
                    target_is_column(target) ? "counts" : rule);
    }
    struct role *role = role_of(finder, target);
    role->tested = role->tested ? role->tested : target;
    return true;
}

static bool note_choice(struct finder *finder, const struct row_choice *choice, struct error *error)
{
    const struct target *group = plan_find(finder->plan, choice->group);
    struct role *role = group ? &finder->roles[target_id(finder->plan, group)] : NULL;
    if (!role || !role->has_columns)
        return fail(error,
                    "--rows '%s': in %s and the other inputs, %s is no group with datasets whose "
                    "rows are concatenated and kept; --dry-run without it lists the paths",
                    choice->text, plan_input(finder->plan, 0), choice->group);
    role->choice = choice;
    return true;
}

static bool find_roles(struct finder *finder, struct error *error)
{
    const struct selection *selection = &finder->plan->options->selection;
    for_each_target (target, finder->plan) {
        if (!target_is_column(target))
            continue;
        struct role *role = role_of(finder, target);
        role->has_columns = true;
        role->first = role->first || !target->dims[0] ? role->first : target;
        role->seq = target_is_key(target) ? target : role->seq;
    }
    bool ok = true;
    vec_each (condition, &selection->conditions)
        ok = ok && note_condition(finder, condition, error);
    vec_each (choice, &selection->choices)
        ok = ok && note_choice(finder, choice, error);
    return ok;
}

static struct table *join_table(struct finder *finder, struct target *target, bool is_counts)
{
    struct mapping *mapping = finder->mapping;
    const uint64_t key[] = {target->entry->parent, target->dims[0], is_counts};
    target->table = intern_add(&finder->keys, key, sizeof key);
    if (target->table == mapping->tables.count)
        vec_append(&mapping->tables,
                   (struct table){&finder->plan->targets[target->entry->parent], target->dims[0],
                                  .counts = NOT_FOUND, .is_counts = is_counts,
                                  .part_starts =
                                      arena_adopt(&mapping->arena, xcalloc(mapping->part_count + 1,
                                                                           sizeof(uint64_t)))});
    struct table *table = table_of(mapping, target);
    target->column = (uint32_t)table->columns.count;
    vec_append(&table->columns, (struct column){.target = target});
    return table;
}

/* A dataset that has other rows than `model` cannot keep, drop or move the same ones. */
static bool check_odd_column(struct finder *finder, const struct target *target,
                             const struct target *model, struct error *error)
{
    struct role *role = role_of(finder, target);
    error_set(error, "%s: %s has %" PRIu64 " merged rows and %s has %" PRIu64,
              target_first_input(finder->plan, target), target->entry->path,
              (uint64_t)target->dims[0], model->entry->path, (uint64_t)model->dims[0]);
    if ((role->seq || role->tested || role->choice) && !finder->plan->options->allow_ragged)
        return fail(error,
                    "%s, so they cannot keep the same rows; leave it out with --exclude, or treat "
                    "it as a table of its own with --allow-ragged",
                    error->text);
    if (!role->is_noticed)
        plan_notice(finder->plan, "%s, so each goes its own way", error->text);
    role->is_noticed = true;
    return true;
}

static bool place_column(struct finder *finder, struct target *target, struct error *error)
{
    const struct role *role = role_of(finder, target);
    if (!finder->all_move && !role->tested && !role->choice && !(role->seq && finder->events_move))
        return true;
    const struct target *model = role->tested ? role->tested : role->first;
    model = role->seq ? role->seq : model;
    bool is_odd = target->dims[0] != model->dims[0];
    if (is_odd && !check_odd_column(finder, target, model, error))
        return false;
    if (is_odd && !finder->all_move && !role->choice)
        return true;
    struct table *table = join_table(finder, target, false);
    table->choice = role->choice;
    table->seq = is_odd ? NULL : role->seq;
    return true;
}

static bool bind_condition(struct finder *finder, const struct condition *condition,
                           struct error *error)
{
    const struct target *target = plan_find(finder->plan, condition->path);
    const struct role *role = role_of(finder, target);
    const struct target *model = role->seq ? role->seq : role->tested;
    if (target->dims[0] != model->dims[0])
        return fail(error,
                    "%s: --where '%s': %s has %" PRIu64 " merged rows and %s has %" PRIu64
                    "; name a dataset of that table",
                    target_first_input(finder->plan, target), condition->text, condition->path,
                    (uint64_t)target->dims[0], model->entry->path, (uint64_t)model->dims[0]);
    struct table *table = table_of(finder->mapping, target);
    if (!table) /* it has no rows */
        return true;
    vec_append(&table->predicates, (struct predicate){0});
    return predicate_bind(vec_last(&table->predicates), finder->plan, target, condition, error);
}

static bool make_tables(struct finder *finder, struct error *error)
{
    struct mapping *mapping = finder->mapping;
    bool ok = true;
    for_each_target (target, finder->plan) {
        if (ok && target_is_column(target) && target->dims[0] && !is_seq_cnt(finder, target))
            ok = place_column(finder, target, error);
    }
    for_each_target (target, finder->plan) {
        if (target_is_column(target) && is_seq_cnt(finder, target) &&
            table_of(mapping, role_of(finder, target)->seq)) {
            join_table(finder, target, true);
            table_of(mapping, role_of(finder, target)->seq)->counts = target->table;
        }
    }
    vec_each (condition, &finder->plan->options->selection.conditions)
        ok = ok && bind_condition(finder, condition, error);
    return ok;
}

static bool check_filter_acts(const struct mapping *mapping, const struct table *table,
                              struct error *error)
{
    bool acts = !table_is_filtered(table) || table->counts != NOT_FOUND ||
                table->columns.at->target->table == mapping->events.table;
    vec_each (column, &table->columns)
        acts |= !column->target->is_hidden;
    return acts || fail(error,
                        "%s: a filter acts on %s alone, of which nothing is kept; include a "
                        "dataset of that group, or with -k, filter the event table",
                        target_first_input(mapping->plan, table->columns.at->target),
                        table->group->entry->path);
}

bool tables_find(struct mapping *mapping, struct plan *plan, struct error *error)
{
    const struct options *options = plan->options;
    *mapping =
        (struct mapping){plan, options_part_count(options),
                         options->shuffle != UNSET || options->key_sort, .events.table = NOT_FOUND};
    AUTO_FREE struct role *roles = xcalloc(plan->target_count, sizeof *roles);
    struct finder finder = {mapping, plan, roles, .all_move = options_move_all_rows(options)};
    if (!find_roles(&finder, error))
        return false;

    const struct target *group = options->key.table ? plan_find(plan, options->key.table) : NULL;
    const struct role *events = group ? &roles[target_id(plan, group)] : &(struct role){0};
    finder.events_move = finder.all_move || options->key_sort || events->tested || events->choice;
    bool ok = make_tables(&finder, error);
    intern_free(&finder.keys);
    if (events->seq)
        mapping->events = (struct event_map){events->seq->table, events->seq->dims[0],
                                             .kept = events->seq->dims[0]};
    vec_each (table, &mapping->tables)
        ok = ok && check_filter_acts(mapping, table, error);
    return ok;
}
