#include "move/piece_read.h"

#include <string.h>

#include "hdf5/checksum.h"
#include "hdf5/packed_values.h"
#include "read/rule_match.h"
#include "util/arith.h"
#include "util/threads.h"

struct fetch {
    const struct plan *plan;
    struct parcel **parcels;
};

/* So that each file and dataset is opened once, and an input's keys are joined together. */
static int compare_parcels(const void *left, const void *right)
{
    const struct part *a = &(*(struct parcel *const *)left)->part;
    const struct part *b = &(*(struct parcel *const *)right)->part;
    const uint64_t keys[][2] = {{a->head.input, b->head.input},
                                {a->head.is_derived, b->head.is_derived},
                                {a->head.target, b->head.target},
                                {a->source[0], b->source[0]}};
    return compare_in_turn(keys, COUNT_OF(keys));
}

static bool read_parcel(const struct plan *plan, struct reader *reader, struct parcel *parcel,
                        struct error *error)
{
    const struct target *target = &plan->targets[parcel->part.head.target];
    struct box source;
    part_source(target, &parcel->part, &source);
    if (!reader_open(reader, parcel->part.head.input, entry_source(plan->catalog, target->entry),
                     error))
        return false;
    return target->is_variable
               ? reader_read_flat(reader, &source, target->type, &parcel->flat, error)
               : reader_read(reader, &source, target->type, parcel->values, error);
}

static bool apply_rules(const struct plan *plan, const struct parcel *parcel, void *values,
                        struct error *error)
{
    const struct target *target = &plan->targets[parcel->part.head.target];
    struct box source;
    part_source(target, &parcel->part, &source);
    return lanes_apply(&target->lanes, &source, values, target->element_size, parcel->part.facts,
                       error) ||
           fail(error, "%s: %s: %s", plan_input(plan, parcel->part.head.input), target->entry->path,
                error->text);
}

/* Where the sum cannot be taken here, it is taken by whoever has the final values. */
static bool is_summed_here(const struct target *target)
{
    return target->action == ACTION_PLACE && !target->has_holes && !target->is_opaque &&
           !target_is_mapped(target);
}

static bool finish_fixed(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    const struct fetch *fetch = context;
    struct parcel *parcel = fetch->parcels[index];
    const struct target *target = &fetch->plan->targets[parcel->part.head.target];
    if (target->is_variable)
        return true;
    if (target->lanes.count && !parcel->part.head.is_derived &&
        !apply_rules(fetch->plan, parcel, parcel->values, error))
        return false;
    if (is_summed_here(target))
        parcel->checksum =
            checksum_fixed(target->dims, &parcel->part.box, parcel->values, target->element_size);
    return true;
}

static bool finish_variable(const struct plan *plan, struct parcel *parcel, struct error *error)
{
    const struct target *target = &plan->targets[parcel->part.head.target];
    AUTO_H5 hid_t type = type_decode(target->type);
    uint64_t count = box_volume(&parcel->part.box);
    if (target->lanes.count) {
        AUTO_FREE unsigned char *values = xcalloc(count, target->element_size);
        flat_copy_own_bytes(type, count, &parcel->flat, values, false);
        if (!apply_rules(plan, parcel, values, error))
            return false;
        flat_copy_own_bytes(type, count, &parcel->flat, values, true);
    }
    if (is_summed_here(target) && !type_contains(type, H5T_STD_REF_DSETREG))
        parcel->checksum =
            checksum_variable(target->dims, &parcel->part.box, type, buffer_bytes(&parcel->flat));
    return true;
}

/* Under offset's by=, zeroes the elements that speak of another input's rows. */
static bool keep_own_elements(const struct plan *plan, struct reader *reader, struct parcel *parcel,
                              struct error *error)
{
    const struct target *target = &plan->targets[parcel->part.head.target];
    AUTO_BUFFER struct buffer type = {0};
    AUTO_BUFFER struct buffer owners = {0};
    type_encode(H5T_NATIVE_INT64, &type);
    const struct description *description = reader_open(
        reader, parcel->part.head.input, plan->targets[target->owners].entry->path, error);
    if (!description)
        return false;
    if (description->form.facts.rank != target->rank)
        return fail(error, "%s: %s and %s differ in shape; mend the rule (%s)",
                    plan_input(plan, parcel->part.head.input), target->entry->path,
                    plan->targets[target->owners].entry->path, target->rule->source);
    if (!reader_read_flat(reader, &parcel->part.box, buffer_bytes(&type), &owners, error))
        return false;
    for (uint64_t i = 0; i < box_volume(&parcel->part.box); i++) {
        if (((const int64_t *)owners.data)[i] != parcel->part.head.input)
            memset(parcel->values + i * target->element_size, 0, target->element_size);
    }
    return true;
}

bool fetch_parcels(struct plan *plan, struct reader *reader, struct keys *keys,
                   parcel_list *parcels, unsigned threads, bool ok, struct error *error)
{
    if (parcels->count > 1)
        qsort(parcels->at, parcels->count, sizeof(struct parcel *), compare_parcels);
    vec_each (parcel, parcels)
        ok = ok && ((*parcel)->part.head.is_derived ? keys_derive(keys, reader, *parcel, error)
                                                    : read_parcel(plan, reader, *parcel, error));
    ok = keys_finish(keys, reader, ok, error);
    ok =
        reader_finish(reader, ok, error) && parallel_for(threads, parcels->count, finish_fixed,
                                                         &(struct fetch){plan, parcels->at}, error);

    vec_each (parcel, parcels) {
        struct target *target = &plan->targets[(*parcel)->part.head.target];
        ok = ok && (!target->is_variable || finish_variable(plan, *parcel, error)) &&
             (target->owners == NOT_FOUND || keep_own_elements(plan, reader, *parcel, error));
        target->checksum += (*parcel)->checksum;
    }
    return reader_finish(reader, ok, error);
}
