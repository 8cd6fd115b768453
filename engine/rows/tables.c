#include "rows/tables.h"

#include <inttypes.h>

#include "rows/segments.h"
#include "util/paths.h"
#include "util/text.h"

/* What the options say of a group, or of the groups of one --table. */
struct group_role {
    uint32_t leader;                   /* the group whose role counts; the others have only this */
    const struct object_layout *first; /* column with rows */
    const struct object_layout *seq;
    const struct object_layout *tested; /* by its first --where, or by --inside */
    const struct row_choice *choice;
    struct segments *holder;
    bool has_columns, has_boxes, is_joint, moves;
    bool is_followed, is_noticed;
};

struct finder {
    struct row_map *row_map;
    struct layout *layout;
    struct group_role *roles; /* by object */
    struct id_table keys;     /* of the tables */
};

static struct group_role *role_of_group(const struct finder *finder, uint32_t group)
{
    while (finder->roles[group].leader != group)
        group = finder->roles[group].leader;
    return &finder->roles[group];
}

static struct group_role *role_of(const struct finder *finder, const struct object_layout *member)
{
    return role_of_group(finder, member->entry->parent);
}

static struct group_role *role_at(const struct finder *finder, const char *path)
{
    const struct object_layout *group = path ? layout_find(finder->layout, path) : NULL;
    return group ? role_of_group(finder, group->id) : NULL;
}

static const char *group_path(const struct finder *finder, const struct object_layout *member)
{
    return finder->layout->objects[member->entry->parent].entry->path;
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

static bool note_formula(struct finder *finder, const struct formula *formula, struct error *error)
{
    AUTO_VEC condition_list conditions = {0};
    formula_list_conditions(formula, &conditions);
    const struct object_layout *first = layout_find(finder->layout, conditions.at[0]->path);
    vec_each (condition, &conditions) {
        if (!note_condition(finder, *condition, error))
            return false;
        const struct object_layout *object = layout_find(finder->layout, (*condition)->path);
        if (role_of(finder, object) != role_of(finder, first))
            return fail(
                error,
                "%s: --where '%s' speaks of two groups; if their rows belong together, give "
                "--table %s,%s, and otherwise a --where for each",
                object_first_input(finder->layout, object), (*condition)->text,
                group_path(finder, first), group_path(finder, object));
    }
    return true;
}

static bool refuse_group(const struct finder *finder, const char *option, const char *text,
                         const char *group, struct error *error)
{
    return fail(error,
                "%s '%s': in %s and the other inputs, %s is no group with datasets whose "
                "rows are concatenated and kept; --dry-run without it lists the paths",
                option, text, layout_input(finder->layout, 0), group);
}

static bool note_choice(struct finder *finder, const struct row_choice *choice, struct error *error)
{
    struct group_role *role = role_at(finder, choice->group);
    if (!role || !role->has_columns)
        return refuse_group(finder, "--rows", choice->text, choice->group, error);
    if (role->choice)
        return fail(error, "--rows is given for %s and for %s, which are one table; give it once",
                    role->choice->group, choice->group);
    role->choice = choice;
    return true;
}

static uint64_t rows_print(const struct group_role *role)
{
    return role->first ? entry_rows_fingerprint(role->first->entry) : 0;
}

static bool join_groups(struct finder *finder, const struct joint_table *table, struct error *error)
{
    struct group_role *leader = role_at(finder, table->groups.at[0]);
    vec_each (group, &table->groups) {
        struct group_role *role = role_at(finder, *group);
        if (!role || !role->has_columns)
            return refuse_group(finder, "--table", table->text, *group, error);
        if (role == leader)
            continue;
        if (rows_print(role) != rows_print(leader))
            return fail(error,
                        "--table '%s': %s and %s differ in their number of rows in some input, "
                        "from %s on, so the rows would not pair up; mend that input, or name other "
                        "groups",
                        table->text, table->groups.at[0], *group, layout_input(finder->layout, 0));
        if (role->seq && leader->seq)
            return fail(error,
                        "--table '%s': %s and %s both have keys, and a table can follow only one "
                        "set; give --key-skip for the one that is not the event table",
                        table->text, group_path(finder, leader->seq),
                        group_path(finder, role->seq));
        role->leader = leader->leader;
        leader->seq = leader->seq ? leader->seq : role->seq;
        leader->is_joint = true;
    }
    return true;
}

/* Those of --boxes-from have no rows yet, and so are in no table. */
static bool note_points_and_boxes(struct finder *finder, struct error *error)
{
    const struct row_options *options = finder->row_map->options;
    const struct box_spec *spec = &options->boxes;
    if (spec->points.count && !spec->file)
        role_of(finder, layout_find(finder->layout, spec->corners.at[LOW]))->has_boxes = true;
    vec_each (points, &spec->points) {
        const struct object_layout *object = layout_find(finder->layout, points->at[0]);
        struct group_role *role = role_of(finder, object);
        if (role->has_boxes && (spec->keeps_only_inside || options_move_all_rows(options)))
            return fail(
                error,
                "%s: %s is in the boxes' own group or table, which must stay whole, so "
                "--inside, --shuffle, --parts and --split cannot act on it; leave those out",
                object_first_input(finder->layout, object), object->entry->path);
        if (spec->keeps_only_inside && !role->tested)
            role->tested = object;
    }
    return true;
}

static bool find_roles(struct finder *finder, struct error *error)
{
    const struct filter_spec *filter_spec = &finder->row_map->options->filter;
    for_each_object (object, finder->layout)
        finder->roles[object->id].leader = object->id;
    for_each_object (object, finder->layout) {
        if (!object_is_column(object))
            continue;
        struct group_role *role = role_of(finder, object);
        role->has_columns = true;
        role->first = role->first || !object->dims[0] ? role->first : object;
        role->seq = object_is_key(object) ? object : role->seq;
    }
    vec_each (table, &filter_spec->tables) {
        if (!join_groups(finder, table, error))
            return false;
    }
    vec_each (formula, &finder->layout->plan->formulas) {
        if (!note_formula(finder, *formula, error))
            return false;
    }
    vec_each (choice, &filter_spec->choices) {
        if (!note_choice(finder, choice, error))
            return false;
    }
    return note_points_and_boxes(finder, error);
}

/* Boxes are whole and in order in every part, so that each part has all its pairs. */
static bool choose_moving_groups(struct finder *finder, struct error *error)
{
    const struct row_options *options = finder->row_map->options;
    const struct group_role *events = role_at(finder, finder->layout->plan->key->table);
    bool all_move = options_move_all_rows(options);
    bool events_move =
        all_move || options->key_sort || (events && (events->tested || events->choice));
    for_each_object (group, finder->layout) {
        struct group_role *role = &finder->roles[group->id];
        bool is_filtered = role->tested || role->choice;
        role->moves = (all_move && !role->has_boxes) || is_filtered || (role->seq && events_move);
        if (role->has_boxes && role->moves && (all_move || role->seq))
            return fail(error,
                        "%s: the boxes in %s must stay whole and in order, so they cannot %s; %s",
                        layout_input(finder->layout, 0), group->entry->path,
                        role->seq ? "move with their events"
                                  : "be filtered along with --shuffle, --parts or --split",
                        role->seq ? "give --key-skip for that group"
                                  : "filter them in one merge, and give that file to --boxes-from");
    }
    return true;
}

static bool is_held_by(const struct finder *finder, const struct group_role *role,
                       const struct group_role *above)
{
    while (role != above && role->holder)
        role = role_of(finder, role->holder->first.object);
    return role == above;
}

/* What does not fit here is refused later, as any other offset is. */
static void find_segments(struct finder *finder)
{
    for_each_object (object, finder->layout) {
        vec_each (op, &object->ops) {
            struct segments segments;
            if (!segments_recognise(finder->layout, object, op, &segments))
                continue;
            struct group_role *held = role_of(finder, segments.held);
            if (!held->holder && !held->seq && !held->tested && !held->choice && !held->has_boxes &&
                !is_held_by(finder, role_of(finder, object), held))
                held->holder = arena_copy(&finder->row_map->arena, &segments, sizeof segments);
        }
    }
}

/* Held rows move if their events do, and those may be held in turn. */
static void follow_holder(struct finder *finder, struct group_role *role)
{
    if (!role->holder || role->is_followed)
        return;
    role->is_followed = true;
    struct group_role *events = role_of(finder, role->holder->first.object);
    follow_holder(finder, events);
    if (!events->moves) {
        role->holder = NULL;
        return;
    }
    role->moves = true;
    segments_widen(finder->layout, role->holder);
    vec_append(&finder->row_map->segments, role->holder);
}

static struct table *append_column(struct finder *finder, struct object_layout *object,
                                   bool is_counts)
{
    struct row_map *row_map = finder->row_map;
    const uint64_t key[] = {role_of(finder, object)->leader, object->dims[0], is_counts};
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
    bool is_tied = role->seq || role->tested || role->choice || role->holder || role->is_joint;
    if (is_tied && !finder->layout->allow_ragged)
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
    if (!role->moves)
        return true;
    const struct object_layout *model = role->tested ? role->tested : role->first;
    model = role->holder ? role->holder->held : role->seq ? role->seq : model;
    bool is_odd = object->dims[0] != model->dims[0];
    if (is_odd && !check_odd_column(finder, object, model, error))
        return false;
    if (is_odd && !options_move_all_rows(finder->row_map->options) && !role->choice)
        return true;
    struct table *table = append_column(finder, object, false);
    table->choice = role->choice;
    table->seq = is_odd ? NULL : role->seq;
    table->holder = is_odd ? NULL : role->holder;
    return true;
}

static void make_filter_column(const struct row_map *row_map, const struct object_layout *object)
{
    if (object->rows_move)
        column_of(row_map, object)->is_filter_column = true;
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
    make_filter_column(finder->row_map, object);
    return true;
}

static bool bind_formula(const struct finder *finder, const struct formula *formula,
                         struct error *error)
{
    const struct formula *first = formula;
    while (first->left)
        first = first->left;
    struct table *table =
        table_of(finder->row_map, layout_find(finder->layout, first->condition.path));
    if (!table) /* it has no rows */
        return true;
    vec_append(&table->predicates, (struct predicate){0});
    return predicate_bind(vec_last(&table->predicates), finder->layout, formula, error);
}

/* Those that column_scan.h is to read. */
static bool prepare_scans(const struct finder *finder, struct error *error)
{
    const struct row_map *row_map = finder->row_map;
    const struct box_spec *spec = &row_map->options->boxes;
    vec_each (points, &spec->points) {
        vec_each (path, points)
            make_filter_column(row_map, layout_find(finder->layout, *path));
    }
    vec_each (path, &spec->corners)
        make_filter_column(row_map, layout_find(finder->layout, *path));
    vec_each (segments, &row_map->segments) {
        const struct object_layout *first = (*segments)->first.object;
        if (!first->rows_move)
            return fail(
                error,
                "%s: %s has other rows than the rest of its group; leave it out with --exclude",
                object_first_input(finder->layout, first), first->entry->path);
        make_filter_column(row_map, first);
        make_filter_column(row_map, (*segments)->count.object);
    }
    return true;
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
    vec_each (condition, &finder->layout->plan->conditions) {
        if (!bind_condition(finder, *condition, error))
            return false;
    }
    vec_each (formula, &finder->layout->plan->formulas) {
        if (!bind_formula(finder, *formula, error))
            return false;
    }
    return prepare_scans(finder, error);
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
    row_map->indexes = xcalloc(layout->object_count, sizeof *row_map->indexes);
    AUTO_FREE struct group_role *roles = xcalloc(layout->object_count, sizeof *roles);
    struct finder finder = {.row_map = row_map, .layout = layout, .roles = roles};
    if (!find_roles(&finder, error) || !choose_moving_groups(&finder, error))
        return false;
    find_segments(&finder);
    for_each_object (group, layout)
        follow_holder(&finder, &roles[group->id]);

    const struct group_role *events = role_at(&finder, layout->plan->key->table);
    bool ok = make_tables(&finder, error);
    id_table_free(&finder.keys);
    if (!ok)
        return false;
    if (events && events->seq)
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
