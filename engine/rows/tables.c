#include "rows/tables.h"

#include <inttypes.h>

#include "util/paths.h"
#include "util/text.h"

/* What the options say of a group. */
struct group_role {
    const struct output_object *seq;
    const struct output_object *tested; /* by its first --where */
    const struct row_choice *choice;
    const struct output_object *first; /* column with rows */
    bool has_columns, is_noticed;
};

struct finder {
    struct row_map *row_map;
    struct plan *plan;
    struct group_role *roles; /* by target */
    struct id_table keys;     /* of the tables */
    bool all_move, events_move;
};

static struct group_role *role_of(const struct finder *finder, const struct output_object *member)
{
    return &finder->roles[member->entry->parent];
}

static bool is_seq_cnt(const struct finder *finder, const struct output_object *object)
{
    return role_of(finder, object)->seq &&
           text_equal(path_name(object->entry->path), finder->plan->options->keys.spec.counts);
}

static bool note_condition(struct finder *finder, const struct condition *condition,
                           struct error *error)
{
    const struct plan *plan = finder->plan;
    const struct output_object *object = plan_find(plan, condition->path);
    if (!object)
        return fail(error,
                    "--where '%s': neither %s nor any other input has %s; --dry-run without it "
                    "lists the paths",
                    condition->text, plan_input(plan, 0), condition->path);
    const struct output_object *linked = link_object(plan, object);
    if (linked)
        return fail(error, "%s: --where '%s': %s is a link; name %s, to which it leads",
                    object_first_input(plan, object), condition->text, condition->path,
                    linked->entry->path);
    if (!object_is_column(object) || is_seq_cnt(finder, object)) {
        AUTO_FREE char *rule = object_rule_text(object);
        return fail(error,
                    "%s: --where '%s': %s (%s) has no value for each row of its group; name a "
                    "dataset whose rows are concatenated",
                    object_first_input(plan, object), condition->text, condition->path,
                    object_is_column(object) ? "counts" : rule);
    }
    struct group_role *role = role_of(finder, object);
    role->tested = role->tested ? role->tested : object;
    return true;
}

static bool note_choice(struct finder *finder, const struct row_choice *choice, struct error *error)
{
    const struct output_object *group = plan_find(finder->plan, choice->group);
    struct group_role *role = group ? &finder->roles[object_id(finder->plan, group)] : NULL;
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
    const struct filter_spec *filter_spec = &finder->plan->options->rows.filter;
    for_each_object (object, finder->plan) {
        if (!object_is_column(object))
            continue;
        struct group_role *role = role_of(finder, object);
        role->has_columns = true;
        role->first = role->first || !object->dims[0] ? role->first : object;
        role->seq = object_is_key(object) ? object : role->seq;
    }
    bool ok = true;
    vec_each (condition, &filter_spec->conditions)
        ok = ok && note_condition(finder, condition, error);
    vec_each (choice, &filter_spec->choices)
        ok = ok && note_choice(finder, choice, error);
    return ok;
}

static struct table *join_table(struct finder *finder, struct output_object *object, bool is_counts)
{
    struct row_map *row_map = finder->row_map;
    const uint64_t key[] = {object->entry->parent, object->dims[0], is_counts};
    object->table = id_table_add(&finder->keys, key, sizeof key);
    if (object->table == row_map->tables.count)
        vec_append(&row_map->tables,
                   (struct table){&finder->plan->objects[object->entry->parent], object->dims[0],
                                  .counts = NOT_FOUND, .is_counts = is_counts,
                                  .part_starts =
                                      arena_adopt(&row_map->arena, xcalloc(row_map->part_count + 1,
                                                                           sizeof(uint64_t)))});
    struct table *table = table_of(row_map, object);
    object->column = (uint32_t)table->columns.count;
    vec_append(&table->columns, (struct column){.object = object});
    return table;
}

/* A dataset that has other rows than `model` cannot keep, drop or move the same ones. */
static bool check_odd_column(struct finder *finder, const struct output_object *object,
                             const struct output_object *model, struct error *error)
{
    struct group_role *role = role_of(finder, object);
    error_set(error, "%s: %s has %" PRIu64 " merged rows and %s has %" PRIu64,
              object_first_input(finder->plan, object), object->entry->path,
              (uint64_t)object->dims[0], model->entry->path, (uint64_t)model->dims[0]);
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

static bool place_column(struct finder *finder, struct output_object *object, struct error *error)
{
    const struct group_role *role = role_of(finder, object);
    if (!finder->all_move && !role->tested && !role->choice && !(role->seq && finder->events_move))
        return true;
    const struct output_object *model = role->tested ? role->tested : role->first;
    model = role->seq ? role->seq : model;
    bool is_odd = object->dims[0] != model->dims[0];
    if (is_odd && !check_odd_column(finder, object, model, error))
        return false;
    if (is_odd && !finder->all_move && !role->choice)
        return true;
    struct table *table = join_table(finder, object, false);
    table->choice = role->choice;
    table->seq = is_odd ? NULL : role->seq;
    return true;
}

static bool bind_condition(struct finder *finder, const struct condition *condition,
                           struct error *error)
{
    const struct output_object *object = plan_find(finder->plan, condition->path);
    const struct group_role *role = role_of(finder, object);
    const struct output_object *model = role->seq ? role->seq : role->tested;
    if (object->dims[0] != model->dims[0])
        return fail(error,
                    "%s: --where '%s': %s has %" PRIu64 " merged rows and %s has %" PRIu64
                    "; name a dataset of that table",
                    object_first_input(finder->plan, object), condition->text, condition->path,
                    (uint64_t)object->dims[0], model->entry->path, (uint64_t)model->dims[0]);
    struct table *table = table_of(finder->row_map, object);
    if (!table) /* it has no rows */
        return true;
    vec_append(&table->predicates, (struct predicate){0});
    return predicate_bind(vec_last(&table->predicates), finder->plan, object, condition, error);
}

static bool make_tables(struct finder *finder, struct error *error)
{
    struct row_map *row_map = finder->row_map;
    bool ok = true;
    for_each_object (object, finder->plan) {
        if (ok && object_is_column(object) && object->dims[0] && !is_seq_cnt(finder, object))
            ok = place_column(finder, object, error);
    }
    for_each_object (object, finder->plan) {
        if (object_is_column(object) && is_seq_cnt(finder, object) &&
            table_of(row_map, role_of(finder, object)->seq)) {
            join_table(finder, object, true);
            table_of(row_map, role_of(finder, object)->seq)->counts = object->table;
        }
    }
    vec_each (condition, &finder->plan->options->rows.filter.conditions)
        ok = ok && bind_condition(finder, condition, error);
    return ok;
}

static bool check_filter_acts(const struct row_map *row_map, const struct table *table,
                              struct error *error)
{
    bool acts = !table_is_filtered(table) || table->counts != NOT_FOUND ||
                table->columns.at->object->table == row_map->events.table;
    vec_each (column, &table->columns)
        acts |= !column->object->is_hidden;
    return acts || fail(error,
                        "%s: a filter acts on %s alone, of which nothing is kept; include a "
                        "dataset of that group, or with -k, filter the event table",
                        object_first_input(row_map->plan, table->columns.at->object),
                        table->group->entry->path);
}

bool tables_find(struct row_map *row_map, struct plan *plan, struct error *error)
{
    const struct options *options = plan->options;
    *row_map = (struct row_map){plan, options_part_count(&options->rows),
                                options->rows.shuffle != UNSET || options->rows.key_sort,
                                .events.table = NOT_FOUND};
    AUTO_FREE struct group_role *roles = xcalloc(plan->object_count, sizeof *roles);
    struct finder finder = {row_map, plan, roles,
                            .all_move = options_move_all_rows(&options->rows)};
    if (!find_roles(&finder, error))
        return false;

    const struct output_object *group =
        options->keys.spec.table ? plan_find(plan, options->keys.spec.table) : NULL;
    const struct group_role *events =
        group ? &roles[object_id(plan, group)] : &(struct group_role){0};
    finder.events_move =
        finder.all_move || options->rows.key_sort || events->tested || events->choice;
    bool ok = make_tables(&finder, error);
    id_table_free(&finder.keys);
    if (events->seq)
        row_map->events = (struct event_map){events->seq->table, events->seq->dims[0],
                                             .kept = events->seq->dims[0]};
    vec_each (table, &row_map->tables)
        ok = ok && check_filter_acts(row_map, table, error);
    return ok;
}
