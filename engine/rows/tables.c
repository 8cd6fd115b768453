#include "rows/tables.h"

#include <inttypes.h>

#include "util/paths.h"
#include "util/text.h"

/* What the options say of a group. */
struct group_role {
    const struct object_layout *seq;
    const struct object_layout *tested; /* by its first --where */
    const struct row_choice *choice;
    const struct object_layout *first; /* column with rows */
    bool has_columns, is_noticed;
};

struct finder {
    struct row_map *row_map;
    struct layout *layout;
    struct group_role *roles; /* by object */
    struct id_table keys;     /* of the tables */
    bool all_move, events_move;
};

static struct group_role *role_of(const struct finder *finder, const struct object_layout *member)
{
    return &finder->roles[member->entry->parent];
}

static bool is_seq_cnt(const struct finder *finder, const struct object_layout *object)
{
    return role_of(finder, object)->seq &&
           text_equal(path_name(object->entry->path), finder->layout->plan->key->counts);
}

static bool note_condition(struct finder *finder, const struct condition *condition,
                           struct error *error)
{
    const struct layout *layout = finder->layout;
    const struct object_layout *object = layout_find(layout, condition->path);
    if (!object)
        return fail(error,
                    "--where '%s': neither %s nor any other input has %s; --dry-run without it "
                    "lists the paths",
                    condition->text, layout_input(layout, 0), condition->path);
    const struct object_layout *linked = layout_follow_link(layout, object);
    if (linked)
        return fail(error, "%s: --where '%s': %s is a link; name %s, to which it leads",
                    object_first_input(layout, object), condition->text, condition->path,
                    linked->entry->path);
    if (!object_is_column(object) || is_seq_cnt(finder, object)) {
        AUTO_FREE char *rule = object_rule_text(object);
        return fail(error,
                    "%s: --where '%s': %s (%s) has no value for each row of its group; name a "
                    "dataset whose rows are concatenated",
                    object_first_input(layout, object), condition->text, condition->path,
                    object_is_column(object) ? "counts" : rule);
    }
    struct group_role *role = role_of(finder, object);
    role->tested = role->tested ? role->tested : object;
    return true;
}

static bool note_choice(struct finder *finder, const struct row_choice *choice, struct error *error)
{
    const struct object_layout *group = layout_find(finder->layout, choice->group);
    struct group_role *role = group ? &finder->roles[group->id] : NULL;
    if (!role || !role->has_columns)
        return fail(error,
                    "--rows '%s': in %s and the other inputs, %s is no group with datasets whose "
                    "rows are concatenated and kept; --dry-run without it lists the paths",
                    choice->text, layout_input(finder->layout, 0), choice->group);
    role->choice = choice;
    return true;
}

static bool find_roles(struct finder *finder, struct error *error)
{
    const struct filter_spec *filter_spec = &finder->row_map->options->filter;
    for_each_object (object, finder->layout) {
        if (!object_is_column(object))
            continue;
        struct group_role *role = role_of(finder, object);
        role->has_columns = true;
        role->first = role->first || !object->dims[0] ? role->first : object;
        role->seq = object_is_key(object) ? object : role->seq;
    }
    vec_each (condition, &filter_spec->conditions) {
        if (!note_condition(finder, condition, error))
            return false;
    }
    vec_each (choice, &filter_spec->choices) {
        if (!note_choice(finder, choice, error))
            return false;
    }
    return true;
}

static struct table *append_column(struct finder *finder, struct object_layout *object,
                                   bool is_counts)
{
    struct row_map *row_map = finder->row_map;
    const uint64_t key[] = {object->entry->parent, object->dims[0], is_counts};
    struct column_index *index = &row_map->indexes[object->id];
    index->table = id_table_add(&finder->keys, key, sizeof key);
    object->rows_move = true;
    if (index->table == row_map->tables.count)
        vec_append(&row_map->tables,
                   (struct table){.group = &finder->layout->objects[object->entry->parent],
                                  .rows = object->dims[0],
                                  .counts = NOT_FOUND,
                                  .is_counts = is_counts,
                                  .part_starts =
                                      arena_adopt(&row_map->arena, xcalloc(row_map->part_count + 1,
                                                                           sizeof(uint64_t)))});
    struct table *table = table_of(row_map, object);
    index->column = (uint32_t)table->columns.count;
    vec_append(&table->columns, (struct column){.object = object});
    return table;
}

/* A dataset that has other rows than `model` cannot keep, drop or move the same ones. */
static bool check_odd_column(struct finder *finder, const struct object_layout *object,
                             const struct object_layout *model, struct error *error)
{
    struct group_role *role = role_of(finder, object);
    error_set(error, "%s: %s has %" PRIu64 " merged rows and %s has %" PRIu64,
              object_first_input(finder->layout, object), object->entry->path,
              (uint64_t)object->dims[0], model->entry->path, (uint64_t)model->dims[0]);
    if ((role->seq || role->tested || role->choice) && !finder->layout->allow_ragged)
        return fail(error,
                    "%s, so they cannot keep the same rows; leave it out with --exclude, or treat "
                    "it as a table of its own with --allow-ragged",
                    error->text);
    if (!role->is_noticed)
        notices_add(finder->layout->notices, error->text, "%s, so each goes its own way",
                    error->text);
    role->is_noticed = true;
    return true;
}

static bool add_to_table(struct finder *finder, struct object_layout *object, struct error *error)
{
    const struct group_role *role = role_of(finder, object);
    if (!finder->all_move && !role->tested && !role->choice && !(role->seq && finder->events_move))
        return true;
    const struct object_layout *model = role->tested ? role->tested : role->first;
    model = role->seq ? role->seq : model;
    bool is_odd = object->dims[0] != model->dims[0];
    if (is_odd && !check_odd_column(finder, object, model, error))
        return false;
    if (is_odd && !finder->all_move && !role->choice)
        return true;
    struct table *table = append_column(finder, object, false);
    table->choice = role->choice;
    table->seq = is_odd ? NULL : role->seq;
    return true;
}

static bool bind_condition(struct finder *finder, const struct condition *condition,
                           struct error *error)
{
    const struct object_layout *object = layout_find(finder->layout, condition->path);
    const struct group_role *role = role_of(finder, object);
    const struct object_layout *model = role->seq ? role->seq : role->tested;
    if (object->dims[0] != model->dims[0])
        return fail(error,
                    "%s: --where '%s': %s has %" PRIu64 " merged rows and %s has %" PRIu64
                    "; name a dataset of that table",
                    object_first_input(finder->layout, object), condition->text, condition->path,
                    (uint64_t)object->dims[0], model->entry->path, (uint64_t)model->dims[0]);
    struct table *table = table_of(finder->row_map, object);
    if (!table) /* it has no rows */
        return true;
    vec_append(&table->predicates, (struct predicate){0});
    return predicate_bind(vec_last(&table->predicates), finder->layout, object, condition, error);
}

static bool make_tables(struct finder *finder, struct error *error)
{
    struct row_map *row_map = finder->row_map;
    for_each_object (object, finder->layout) {
        bool has_rows = object_is_column(object) && object->dims[0];
        if (has_rows && !is_seq_cnt(finder, object) && !add_to_table(finder, object, error))
            return false;
    }
    for_each_object (object, finder->layout) {
        if (object_is_column(object) && is_seq_cnt(finder, object) &&
            table_of(row_map, role_of(finder, object)->seq)) {
            append_column(finder, object, true);
            table_of(row_map, role_of(finder, object)->seq)->counts =
                row_map->indexes[object->id].table;
        }
    }
    vec_each (condition, &finder->row_map->options->filter.conditions) {
        if (!bind_condition(finder, condition, error))
            return false;
    }
    return true;
}

static bool check_filter_acts(const struct row_map *row_map, const struct table *table,
                              struct error *error)
{
    bool acts = !table_is_filtered(table) || table->counts != NOT_FOUND ||
                is_in_event_table(row_map, table->columns.at->object);
    vec_each (column, &table->columns)
        acts |= !column->object->planned->is_hidden;
    return acts || fail(error,
                        "%s: a filter acts on %s alone, of which nothing is kept; include a "
                        "dataset of that group, or with -k, filter the event table",
                        object_first_input(row_map->layout, table->columns.at->object),
                        table->group->entry->path);
}

bool tables_find(struct row_map *row_map, struct error *error)
{
    struct layout *layout = row_map->layout;
    const struct row_options *options = row_map->options;
    const char *event_table = layout->plan->key->table;
    row_map->indexes = xcalloc(layout->object_count, sizeof *row_map->indexes);
    AUTO_FREE struct group_role *roles = xcalloc(layout->object_count, sizeof *roles);
    struct finder finder = {.row_map = row_map,
                            .layout = layout,
                            .roles = roles,
                            .all_move = options_move_all_rows(options)};
    if (!find_roles(&finder, error))
        return false;

    const struct object_layout *group = event_table ? layout_find(layout, event_table) : NULL;
    const struct group_role *events = group ? &roles[group->id] : &(struct group_role){0};
    finder.events_move = finder.all_move || options->key_sort || events->tested || events->choice;
    bool ok = make_tables(&finder, error);
    id_table_free(&finder.keys);
    if (!ok)
        return false;
    if (events->seq)
        row_map->events = (struct event_map){
            .table = events->seq->rows_move ? row_map->indexes[events->seq->id].table : NOT_FOUND,
            .rows = events->seq->dims[0],
            .kept = events->seq->dims[0]};
    vec_each (table, &row_map->tables) {
        if (!check_filter_acts(row_map, table, error))
            return false;
    }
    return true;
}
