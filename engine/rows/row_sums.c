#include "rows/row_sums.h"

#include "hdf5/type_convert.h"

static const struct rule *summing_rule(const struct object_layout *object)
{
    vec_each (op, &object->ops) {
        if (op->kind == RULE_SUM && op->rule)
            return op->rule;
    }
    return object->rule_kind == RULE_SUM ? object->planned->rule : NULL;
}

static bool loses_rows(const struct row_map *row_map, const struct table *table)
{
    return table && !table->is_counts &&
           (row_map->part_count > 1 || table_kept_rows(row_map, table) < table->rows);
}

/* Such as the NROWS of PyTables. Only the root rank has the value. */
static bool counts_rows_of(const struct object_layout *attribute, const struct table *table)
{
    AUTO_H5 hid_t type = type_decode(attribute->type);
    AUTO_BUFFER struct buffer count = {0};
    return table && attribute->rank == 0 && attribute->value.size &&
           H5Tget_class(type) == H5T_INTEGER &&
           convert_packed(type, H5T_NATIVE_UINT64, 1, attribute->value, &count) &&
           *(uint64_t *)count.data == table->rows;
}

/* A format's readers trust its header, so what a preset sums must count the rows that are there. */
bool row_sums_check(struct row_map *row_map, struct error *error)
{
    struct layout *layout = row_map->layout;
    AUTO_STRINGS strings totals = {0};
    bool any_loses = false;
    vec_each (table, &row_map->tables)
        any_loses |= loses_rows(row_map, table);
    for_each_object (object, layout) {
        const struct rule *rule = object->action >= ACTION_VALUE ? summing_rule(object) : NULL;
        if (!any_loses || !rule)
            continue;
        const struct object_layout *owner = &layout->objects[object->entry->parent];
        if (object_is_array(owner) && !loses_rows(row_map, table_of(row_map, owner)))
            continue;
        if (rule->precedence == FROM_PRESET && counts_rows_of(object, table_of(row_map, owner))) {
            vec_append(&row_map->row_counts, object);
            continue;
        }
        AUTO_FREE char *sum = suggest_rule(object->entry, RULE_SUM);
        AUTO_FREE char *drop = suggest_rule(object->entry, RULE_DROP);
        if (rule->precedence == FROM_PRESET)
            return fail(
                error,
                "%s: the preset %s sums %s over all the inputs, so it would not match the rows "
                "that a file gets; leave it out with --rule %s, or keep that total with --rule %s",
                object_first_input(layout, object), layout->plan->rules->preset,
                object->entry->label, drop, sum);
        vec_append(&totals, xstrdup(object->entry->label));
    }
    notices_warn(layout->notices,
                 "sums are over all the inputs, not over the rows that a file gets", &totals);
    return true;
}

void row_sums_set_counts(const struct row_map *row_map)
{
    struct layout *layout = row_map->layout;
    vec_each (attribute, &row_map->row_counts) {
        AUTO_H5 hid_t type = type_decode((*attribute)->type);
        struct buffer count = {0};
        const hsize_t *rows = layout->objects[(*attribute)->entry->parent].dims;
        convert_packed(H5T_NATIVE_HSIZE, type, 1,
                       (struct bytes){.data = (const unsigned char *)rows, .size = sizeof *rows},
                       &count);
        (*attribute)->value.data = arena_adopt(&layout->arena, count.data);
    }
}
