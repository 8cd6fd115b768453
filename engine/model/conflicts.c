#include "model/conflicts.h"

#include <inttypes.h>

#include "base/text.h"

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
    return fail(error, "%s: %s %s; merge without %s, or leave it out with --exclude",
                target_first_input(checker->plan, target), target->entry->path, error->text,
                checker->options);
}

static const struct table *group_table(const struct checker *checker, const struct target *member)
{
    return table_of(checker->mapping, checker->models[member->entry->parent]);
}

/* Tables of one length get the same order from a seed, and the same parts. */
static bool move_alike(const struct table *a, const struct table *b)
{
    return a == b || (a && b && a->rows == b->rows && !a->seq && !b->seq && !table_is_filtered(a) &&
                      !table_is_filtered(b));
}

static bool check_layout(const struct checker *checker, const struct target *target,
                         struct error *error)
{
    const struct options *options = checker->plan->options;
    bool is_asked = options->shuffle != UNSET || options->parts > 1 || group_table(checker, target);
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
            target->dims[0] && !move_alike(own, table_of(checker->mapping, scale)))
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
           move_alike(table_of(checker->mapping, beside), table_of(checker->mapping, object)) ||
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

/* Neither is certain to be wrong. */
static void notice_doubts(const struct checker *checker)
{
    bool keys_noticed = false, subgroup_noticed = false;
    for_each_target (target, checker->plan) {
        if (!target_is_column(target) || target->is_hidden)
            continue;
        if (!keys_noticed && checker->mapping->tables.count && !target_is_key(target) &&
            text_ends_with(target->entry->path, ".seq")) {
            plan_notice(checker->plan,
                        "%s: the keys in %s are not renumbered, nor do rows follow their events; "
                        "give the -k that made them",
                        target_first_input(checker->plan, target), target->entry->path);
            keys_noticed = true;
        }
        const struct target *group = &checker->plan->targets[target->entry->parent];
        const struct table *own = table_of(checker->mapping, target);
        const struct table *above =
            group->entry->parent == NOT_FOUND ? NULL : group_table(checker, group);
        if (!subgroup_noticed && above && above->rows == target->dims[0] &&
            !move_alike(above, own) && !(own && (own->seq || table_is_filtered(own)))) {
            plan_notice(
                checker->plan,
                "%s has as many rows as the datasets of %s, but does not follow them, since "
                "it is in a group of its own",
                target->entry->path, above->group->entry->path);
            subgroup_noticed = true;
        }
    }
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
    notice_doubts(&checker);
    return check_regions(&checker, error) && check_key_missing(&checker, error);
}

static const struct rule *summing_rule(const struct target *target)
{
    vec_each (lane, &target->lanes) {
        if (lane->verb == VERB_SUM && lane->rule)
            return lane->rule;
    }
    return target->verb == VERB_SUM ? target->rule : NULL;
}

static bool loses_rows(const struct mapping *mapping, const struct table *table)
{
    return table && !table->is_counts &&
           (mapping->part_count > 1 || table_kept_rows(mapping, table) < table->rows);
}

/* A format's readers trust its header, so what a preset sums must count the rows that are there. */
bool conflicts_check_sums(const struct mapping *mapping, struct error *error)
{
    struct plan *plan = mapping->plan;
    bool any_loses = false;
    vec_each (table, &mapping->tables)
        any_loses |= loses_rows(mapping, table);
    for_each_target (target, plan) {
        const struct rule *rule = target->action >= ACTION_VALUE ? summing_rule(target) : NULL;
        if (!any_loses || !rule)
            continue;
        const struct target *owner = &plan->targets[target->entry->parent];
        if (target_is_array(owner) && !loses_rows(mapping, table_of(mapping, owner)))
            continue;
        AUTO_FREE char *sum = target_suggest(target, VERB_SUM);
        AUTO_FREE char *drop = target_suggest(target, VERB_DROP);
        if (rule->authority == FROM_PRESET)
            return fail(error,
                        "%s: the preset %s sums %s over all the inputs, so it would not match the "
                        "rows that a file gets; leave it out with --rule %s, or keep that total "
                        "with --rule %s",
                        target_first_input(plan, target), plan->rules->preset, target->entry->label,
                        drop, sum);
        plan_notice(plan, "%s is the sum over all the inputs, not over the rows that a file gets",
                    target->entry->label);
    }
    return true;
}
