#include "rows/sums.h"

#include "hdf5/type_convert.h"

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

/* Such as the NROWS of PyTables. Only the metadata rank has the value. */
static bool counts_rows_of(const struct target *attribute, const struct table *table)
{
    AUTO_H5 hid_t type = type_decode(attribute->type);
    AUTO_BUFFER struct buffer count = {0};
    return table && attribute->rank == 0 && attribute->value.size &&
           H5Tget_class(type) == H5T_INTEGER &&
           convert_flat(type, H5T_NATIVE_UINT64, 1, attribute->value, &count) &&
           *(uint64_t *)count.data == table->rows;
}

/* A format's readers trust its header, so what a preset sums must count the rows that are there. */
bool sums_check(struct mapping *mapping, struct error *error)
{
    struct plan *plan = mapping->plan;
    AUTO_STRINGS strings totals = {0};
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
        if (rule->authority == FROM_PRESET && counts_rows_of(target, table_of(mapping, owner))) {
            vec_append(&mapping->row_counts, target);
            continue;
        }
        AUTO_FREE char *sum = target_suggest(target, VERB_SUM);
        AUTO_FREE char *drop = target_suggest(target, VERB_DROP);
        if (rule->authority == FROM_PRESET)
            return fail(
                error,
                "%s: the preset %s sums %s over all the inputs, so it would not match the rows "
                "that a file gets; leave it out with --rule %s, or keep that total with --rule %s",
                target_first_input(plan, target), plan->rules->preset, target->entry->label, drop,
                sum);
        vec_append(&totals, xstrdup(target->entry->label));
    }
    plan_warn(plan, "sums are over all the inputs, not over the rows that a file gets", &totals);
    return true;
}

void sums_count_part(const struct mapping *mapping)
{
    struct plan *plan = mapping->plan;
    vec_each (attribute, &mapping->row_counts) {
        AUTO_H5 hid_t type = type_decode((*attribute)->type);
        struct buffer count = {0};
        const hsize_t *rows = plan->targets[(*attribute)->entry->parent].dims;
        convert_flat(H5T_NATIVE_HSIZE, type, 1,
                     (struct bytes){(const unsigned char *)rows, sizeof *rows}, &count);
        (*attribute)->value.data = arena_adopt(&plan->arena, count.data);
    }
}
