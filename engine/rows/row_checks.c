#include "rows/row_checks.h"

#include <inttypes.h>

#include "plan/loss_check.h"
#include "rows/segments.h"
#include "util/text.h"

struct checker {
    const struct row_map *row_map;
    const struct layout *layout;
    const struct object_layout **models; /* by group: a column with rows, which move if any do */
    const char *options;                 /* those to blame */
};

static char *options_to_blame(const struct row_options *options)
{
    const struct {
        const char *name;
        bool is_given;
    } all[] = {
        {"--rows", options->ranges.count > 0},    {"--where", options->wheres.count > 0},
        {"--shuffle", options->shuffle != UNSET}, {"--inside", options->boxes.keeps_only_inside},
        {"--parts", options->division.parts > 1}, {"--split", options->division.splits.count > 1},
        {"--key-sort", options->key_sort}};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        buffer_append_text(&text, all[i].is_given && text.size ? " and " : "");
        buffer_append_text(&text, all[i].is_given ? all[i].name : "");
    }
    return buffer_take_text(&text);
}

/* `error` has the cause. */
static bool refuse(const struct checker *checker, const struct object_layout *object,
                   struct error *error)
{
    return fail(error,
                "%s: %s %s; merge without %s, or leave it out with --exclude or the rule drop",
                object_first_input(checker->layout, object), object->entry->path, error->text,
                checker->options);
}

static const struct table *group_table(const struct checker *checker,
                                       const struct object_layout *member)
{
    return table_of(checker->row_map, checker->models[member->entry->parent]);
}

static bool check_layout(const struct checker *checker, const struct object_layout *object,
                         struct error *error)
{
    bool is_asked =
        options_move_all_rows(checker->row_map->options) || group_table(checker, object);
    if (object->rule_kind == RULE_TILE)
        return !is_asked || fail(error, "is made of tiles (%s), and has no rows that could move",
                                 object->planned->rule->source);
    return !is_asked || object->rule_kind != RULE_CONCAT || object->planned->axis == 0 ||
           fail(error, "is concatenated along axis %d, and only rows can move",
                object->planned->axis);
}

static bool is_made_anew(const struct row_map *row_map, const struct field_op *op)
{
    vec_each (segments, &row_map->segments) {
        if ((*segments)->offset == op)
            return true;
    }
    return op->is_key;
}

static bool check_ops(const struct checker *checker, const struct object_layout *object,
                      struct error *error)
{
    vec_each (op, &object->ops) {
        const struct object_layout *base =
            op->base == NOT_FOUND ? NULL : &checker->layout->objects[op->base];
        if (base && !is_made_anew(checker->row_map, op) &&
            (object->rows_move || group_table(checker, base)))
            return fail(error,
                        "counts rows of %s, by the offset rule '%s', and would be wrong (an "
                        "event's first row is made anew, if ,count=NAME follows that rule, and "
                        "the rows have no filter or keys of their own)",
                        base->entry->path, op->rule->text);
        if (object->rows_move && object->has_pointers && op->kind == RULE_DROP &&
            op->column != EVERY_COLUMN)
            return fail(error, "has values of variable length and loses a column, so its rows "
                               "cannot move as well");
    }
    return true;
}

static bool check_scales(const struct checker *checker, const struct object_layout *object,
                         struct error *error)
{
    for (struct bytes rest = object->info->scales; rest.size;) {
        uint64_t axis = get_u64(&rest) + (object->rule_kind == RULE_STACK);
        const struct object_layout *scale = layout_find(checker->layout, get_string(&rest));
        const struct table *own = axis == 0 ? table_of(checker->row_map, object) : NULL;
        if (scale && object_is_array(scale) && !scale->planned->is_hidden && scale->dims[0] &&
            object->dims[0] &&
            !tables_move_alike(checker->row_map, own, table_of(checker->row_map, scale)))
            return fail(error, "would no longer match its dimension scale %s", scale->entry->path);
    }
    return true;
}

static bool check_values(const struct object_layout *object, struct error *error)
{
    if (!object->rows_move)
        return true;
    if (object->has_holes)
        return fail(error, "has rows that the rule fill adds, which cannot move in the same merge");
    const char *missing = object->chunk_source ? object->chunk_source->missing_filter : NULL;
    if (missing)
        return fail(error, "is stored under %s, whose plugin is not in HDF5_PLUGIN_PATH", missing);
    if (object_is_key(object) && object_row_bytes(object) != sizeof(int64_t))
        return fail(error, "has not one event for each row");
    return true;
}

/* Groups may share a column through a link, but it has only one order. */
static bool check_link(const struct checker *checker, const struct object_layout *link,
                       struct error *error)
{
    const struct object_layout *linked = layout_follow_link(checker->layout, link);
    const struct object_layout *beside = linked ? checker->models[link->entry->parent] : NULL;
    return !beside || !object_is_column(linked) || beside->dims[0] != linked->dims[0] ||
           tables_move_alike(checker->row_map, table_of(checker->row_map, beside),
                             table_of(checker->row_map, linked)) ||
           fail(error, "is a link to %s, and would no longer match the rows beside it",
                linked->entry->path);
}

static bool check_object(const struct checker *checker, const struct object_layout *object,
                         struct error *error)
{
    if (!object_is_array(object))
        return check_link(checker, object, error);
    if (!check_values(object, error))
        return false;
    if (object->planned->is_hidden)
        return true;
    return check_layout(checker, object, error) && check_ops(checker, object, error) &&
           check_scales(checker, object, error);
}

static bool check_regions(const struct checker *checker, struct error *error)
{
    for_each_object (object, checker->layout) {
        if (!checker->row_map->tables.count || object->action < ACTION_VALUE ||
            !object->has_pointers)
            continue;
        AUTO_H5 hid_t type = type_decode(object->type);
        AUTO_FREE char *drop = suggest_rule(object->entry, RULE_DROP);
        if (type_contains(type, H5T_STD_REF_DSETREG))
            return fail(error,
                        "%s: %s holds region references, which would select other rows; merge "
                        "without %s, or leave it out with --rule %s",
                        object_first_input(checker->layout, object), object->entry->label,
                        checker->options, drop);
    }
    return true;
}

static bool check_key_missing(const struct checker *checker, struct error *error)
{
    const struct key_options *keys = checker->row_map->key_options;
    const struct event_map *events = &checker->row_map->events;
    return events->table == NOT_FOUND || (uint64_t)keys->missing >= events->rows ||
           fail(error,
                "--key-missing=%" PRId64 " is also a row of %s, so under %s, rows without an event "
                "would follow that one; give --key-missing=-1",
                keys->missing, keys->spec.table, checker->options);
}

static bool is_kept_stack(const struct object_layout *object)
{
    return object->info->fields.kind == KIND_DATASET && object->action != ACTION_DROP &&
           !object->planned->is_hidden && object->rule_kind == RULE_STACK;
}

/* With one sample in each input, what is stacked is a column in all but name. */
static bool check_stacks(const struct checker *checker, struct error *error)
{
    const struct layout *layout = checker->layout;
    bool all_move = options_move_all_rows(checker->row_map->options);
    AUTO_STRINGS strings whole = {0};
    for_each_object (object, layout) {
        bool is_set_apart = object_is_array(object) && !object_is_column(object) &&
                            object->planned->rule &&
                            object->planned->rule->precedence != FROM_PRESET;
        if (!is_kept_stack(object) && !is_set_apart)
            continue;
        const struct table *beside = group_table(checker, object);
        bool is_column = beside && beside->rows == object->dims[0];
        AUTO_FREE char *stack = suggest_rule(object->entry, RULE_STACK);
        if (is_column && !object->planned->rule)
            return fail(error,
                        "%s: %s is stacked, so it would not move with the rows beside it; merge "
                        "without %s and then reshape that file, or keep it whole with --rule %s",
                        object_first_input(layout, object), object->entry->path, checker->options,
                        stack);
        if (is_column || (all_move && is_kept_stack(object)))
            vec_append(&whole, xstrdup(object->entry->path));
    }
    notices_warn(layout->notices, "what is not concatenated stays whole and in its order", &whole);
    return true;
}

static bool check_something_moves(const struct checker *checker, struct error *error)
{
    if (checker->row_map->tables.count || !options_move_all_rows(checker->row_map->options))
        return true;
    for_each_object (object, checker->layout) {
        if (!(object_is_array(object) || is_kept_stack(object)) || !object_bytes(object))
            continue;
        AUTO_FREE char *rule = object_rule_text(object);
        AUTO_FREE char *concat = suggest_rule(object->entry, RULE_CONCAT);
        return fail(error,
                    "%s: no rows would move under %s, since neither %s (%s) nor any other dataset "
                    "is concatenated; give --rule %s, or merge first and then reshape that file",
                    object_first_input(checker->layout, object), checker->options,
                    object->entry->path, rule, concat);
    }
    return true;
}

/* A column of a group above it that has as many rows, but goes another way. */
static const struct object_layout *diverging_ancestor(const struct checker *checker,
                                                      const struct object_layout *column)
{
    const struct layout *layout = checker->layout;
    const struct table *own = table_of(checker->row_map, column);
    for (uint32_t id = layout->objects[column->entry->parent].entry->parent; id != NOT_FOUND;
         id = layout->objects[id].entry->parent) {
        const struct object_layout *above = checker->models[id];
        const struct table *other = table_of(checker->row_map, above);
        if (above && above->dims[0] == column->dims[0] &&
            !(own && other && own->seq && other->seq) && !(own && own->holder) &&
            !tables_move_alike(checker->row_map, own, other))
            return above;
    }
    return NULL;
}

static const char *group_of(const struct layout *layout, const struct object_layout *object)
{
    return (object_is_array(object) ? &layout->objects[object->entry->parent] : object)
        ->entry->path;
}

/* The advice is for the first pair. */
static void add_pair(strings *pairs, char **advice, const struct layout *layout,
                     const struct object_layout *one, const struct object_layout *other)
{
    vec_append(pairs, text_format("%s from %s", one->entry->path, other->entry->path));
    AUTO_FREE char *groups = text_format("%s,%s", group_of(layout, other), group_of(layout, one));
    if (!*advice)
        *advice = text_quote(groups);
}

/* Groups of one length are shuffled and split alike, unless one is filtered. */
static void list_diverging_tables(const struct row_map *row_map, strings *pairs, char **advice)
{
    vec_each (filtered, &row_map->tables) {
        for (size_t i = 0;
             table_is_filtered(filtered) && !filtered->seq && i < row_map->tables.count; i++) {
            const struct table *other = &row_map->tables.at[i];
            if (other->rows == filtered->rows && !other->seq && !other->is_counts &&
                !other->holder && !table_is_filtered(other))
                add_pair(pairs, advice, row_map->layout, other->group, filtered->group);
        }
    }
}

/* In a format such as LH5 a subgroup is part of the table. Elsewhere it may be. */
static bool check_subgroups(const struct checker *checker, struct error *error)
{
    const struct layout *layout = checker->layout;
    AUTO_STRINGS strings pairs = {0};
    AUTO_FREE char *advice = NULL;
    for_each_object (object, layout) {
        const struct object_layout *above = object_is_column(object) && !object->planned->is_hidden
                                                ? diverging_ancestor(checker, object)
                                                : NULL;
        if (above && layout->plan->rules->preset && !layout->allow_ragged)
            return fail(
                error,
                "%s: %s and %s have the same rows, but under %s only one group's would move, which "
                "breaks a %s file; name both in --table, leave one out with --exclude, or give "
                "--allow-ragged",
                object_first_input(layout, object), object->entry->path, above->entry->path,
                checker->options, layout->plan->rules->preset);
        if (above)
            add_pair(&pairs, &advice, layout, object, above);
    }
    if (!pairs.count && options_move_all_rows(checker->row_map->options))
        list_diverging_tables(checker->row_map, &pairs, &advice);
    AUTO_FREE char *text = text_format(
        "rows part ways, since they are in different groups; --table %s would keep them together",
        advice ? advice : "");
    notices_warn(layout->notices, text, &pairs);
    return true;
}

static void warn_of_missing_keys(const struct checker *checker)
{
    const struct row_map *row_map = checker->row_map;
    const struct layout *layout = checker->layout;
    const struct table *events =
        row_map->events.table == NOT_FOUND ? NULL : &row_map->tables.at[row_map->events.table];
    AUTO_STRINGS strings stale = {0};
    AUTO_STRINGS strings unkeyed = {0};
    for_each_object (object, layout) {
        const struct object_layout *model = checker->models[object->id];
        const struct table *own = table_of(row_map, model);
        if (events && model && object->action != ACTION_DROP &&
            !(own && (own->seq || own->is_counts || own->holder)) &&
            !tables_move_alike(row_map, own, events))
            vec_append(&unkeyed, xstrdup(object->entry->path));
        if (row_map->tables.count && object_is_column(object) && !object_is_key(object) &&
            text_ends_with(object->entry->path, ".seq"))
            vec_append(&stale, xstrdup(object->entry->path));
    }
    notices_warn(layout->notices, "groups without keys do not follow the events", &unkeyed);
    notices_warn(layout->notices,
                 "without the -k that made them, keys are neither followed nor renumbered", &stale);
}

static void warn_of_dropped_offsets(const struct checker *checker)
{
    AUTO_STRINGS strings offsets = {0};
    for_each_object (object, checker->layout) {
        const struct rule *rule = object->planned->rule;
        if (object->planned->is_excluded && !object->entry->attribute && rule &&
            rule->kind == RULE_OFFSET && group_table(checker, object))
            vec_append(&offsets, xstrdup(object->entry->path));
    }
    notices_warn(checker->layout->notices,
                 "rows do not follow their events through offsets that are left out", &offsets);
}

bool row_checks_conflicts(const struct row_map *row_map, struct error *error)
{
    const struct layout *layout = row_map->layout;
    AUTO_FREE const struct object_layout **models =
        xcalloc(layout->object_count, sizeof(struct object_layout *));
    AUTO_FREE char *options = options_to_blame(row_map->options);
    const struct checker checker = {
        .row_map = row_map, .layout = layout, .models = models, .options = options};
    for_each_object (object, layout) {
        if (object_is_column(object) && object->dims[0] && !group_table(&checker, object))
            models[object->entry->parent] = object;
    }
    for_each_object (object, layout) {
        if (object->action != ACTION_DROP && !check_object(&checker, object, error))
            return refuse(&checker, object, error);
    }
    warn_of_missing_keys(&checker);
    warn_of_dropped_offsets(&checker);
    return check_regions(&checker, error) && check_key_missing(&checker, error) &&
           check_something_moves(&checker, error) && check_stacks(&checker, error) &&
           check_subgroups(&checker, error);
}

static void warn_of_empty_splits(const struct row_map *row_map)
{
    const struct division *division = &row_map->options->division;
    AUTO_STRINGS strings empty = {0};
    for (size_t split = 0; split < division->splits.count; split++) {
        size_t each = row_map->part_count / division->splits.count;
        bool has_rows = false;
        vec_each (table, &row_map->tables)
            has_rows |= table->part_starts[split * each] < table->part_starts[(split + 1) * each];
        if (!has_rows)
            vec_append(&empty, xstrdup(division->splits.at[split].name));
    }
    notices_warn(row_map->layout->notices, "these splits get no rows", &empty);
}

bool row_checks_losses(const struct row_map *row_map, const struct options *options,
                       struct error *error)
{
    AUTO_STRINGS strings omitted = {0};
    AUTO_STRINGS strings emptied = {0};
    vec_each (table, &row_map->tables) {
        uint64_t kept = table_kept_rows(row_map, table);
        if (table->is_counts || kept == table->rows)
            continue;
        vec_append(&omitted,
                   text_format("%" PRIu64 " of the %s of %s", table->rows - kept,
                               label_count(table->rows, "row").text, table->group->entry->path));
        if (kept == 0 && table_is_filtered(table))
            vec_append(&emptied, xstrdup(table->group->entry->path));
    }
    warn_of_empty_splits(row_map);
    notices_warn(row_map->layout->notices, "no row is kept in these groups", &emptied);
    return loss_check(row_map->layout->plan, options, &omitted, error);
}
