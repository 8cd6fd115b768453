#include "layout/block_build.h"

#include <string.h>

#include "hdf5/checksum.h"
#include "hdf5/packed_values.h"
#include "layout/tile_origin.h"
#include "read/rule_match.h"
#include "util/arith.h"

#define STRIDE_BYTES (4 * MIB)

/* Flat, so that the padding of a compound does not make equal values differ. */
static bool read_flat(const struct target *target, struct reader *reader, const struct box *box,
                      hid_t type, struct buffer *flat, struct error *error)
{
    if (target->is_variable)
        return reader_read_flat(reader, box, target->type, flat, error);
    AUTO_FREE void *values = xmalloc(box_volume(box) * target->element_size);
    return reader_finish(reader, reader_read(reader, box, target->type, values, error), error) &&
           flat_pack(type, box_volume(box), values, NULL, flat, error);
}

static bool look_at_values(const struct plan *plan, const struct target *target,
                           struct reader *reader, struct block *block, struct error *error)
{
    int skip = target_added_axes(target, block->head.input);
    struct box all, box;
    struct grid grid;
    hsize_t stride[MAX_RANK];
    box_set(&all, target->rank - skip, block->source + skip, block->count + skip);
    if (!reader_open(reader, block->head.input, entry_source(plan->catalog, target->entry), error))
        return false;
    reader_stride(reader, STRIDE_BYTES, stride);

    AUTO_H5 hid_t type = type_decode(target->type);
    for (uint64_t i = 0, count = grid_over(&grid, &all, stride); i < count; i++) {
        AUTO_BUFFER struct buffer flat = {0};
        grid_cell(&grid, i, &box);
        box_intersect(&box, &all, &box);
        if (!read_flat(target, reader, &box, type, &flat, error))
            return false;
        if (target->lanes.count) {
            AUTO_FREE unsigned char *values = xmalloc(box_volume(&box) * target->element_size);
            flat_copy_own_bytes(type, box_volume(&box), &flat, values, false);
            lanes_survey(&target->lanes, &box, values, target->element_size, block->facts);
        }
        for (int axis = 0; axis < box.rank; axis++)
            box.start[axis] -= all.start[axis];
        block->head.digest +=
            target->is_variable ? checksum_variable(all.count, &box, type, buffer_bytes(&flat))
                                : checksum_fixed(all.count, &box, flat.data, target->element_size);
    }
    return true;
}

/* NULL if the output takes nothing of it from this input. */
static const struct holding *holding_of(const struct plan *plan, const struct target *target,
                                        const struct view *view)
{
    const struct holding *holding = view->holdings[target_id(plan, target)];
    if (!holding ||
        (target_takes_first(target) && holding->input != target->entry->uses->first_input))
        return NULL;
    bool may_be_empty = target->verb == VERB_CONCAT || target->verb == VERB_TILE;
    return may_be_empty && holding->rows == 0 && target->axis == 0 ? NULL : holding;
}

static uint64_t base_rows(const struct lane *lane, const struct view *view)
{
    return lane->base != NOT_FOUND && view->holdings[lane->base] ? view->holdings[lane->base]->rows
                                                                 : 0;
}

/* The numbers that offset's by= reads are places in the set, so the inputs must be in those. */
static bool check_place(const struct plan *plan, const struct view *view, uint32_t input,
                        struct error *error)
{
    const struct selector *number = &plan->rules->number;
    const struct form *form =
        number->attribute ? view_form(view, number->path, number->attribute) : NULL;
    long double place;
    if (!form || !form_numbers(form, &place, 1) || place == input)
        return true;
    return fail(error,
                "%s: %s@%s says that this is file %.0Lf of its set, but it is given as file %u; "
                "give the whole set, in order",
                plan_input(plan, input), number->path, number->attribute, place, input);
}

bool survey_block(const struct plan *plan, const struct target *target, const struct view *view,
                  uint32_t input, struct reader *reader, struct buffer *message,
                  struct error *error)
{
    const struct holding *holding = holding_of(plan, target, view);
    const struct form *form = holding ? &plan->catalog->forms.at[holding->form] : NULL;
    int skip = target->verb == VERB_STACK;
    if (form && (form->facts.rank + skip != target->rank || !target_counts(target, form)))
        form = NULL;
    bool counts_rows = false, needs_values = false;
    vec_each (lane, &target->lanes) {
        counts_rows |= base_rows(lane, view) > 0;
        needs_values |= lane_may_widen(lane);
    }
    if (!form && !counts_rows)
        return true;
    if (target->owners != NOT_FOUND && !check_place(plan, view, input, error))
        return false;

    struct block block = block_append(message, target);
    block.head = (struct block_head){
        target_id(plan, target), input, form ? holding->form : NOT_FOUND,
        .has_digest = target->verb == VERB_SAME && target->action == ACTION_PLACE};
    for (size_t i = 0; i < target->lanes.count; i++)
        block.facts[i].rows = base_rows(&target->lanes.at[i], view);
    if (form) {
        block.count[0] = max_u64(1, form->facts.stack_height);
        memcpy(block.count + skip, form->dims, (size_t)form->facts.rank * sizeof(hsize_t));
        block.count[skip] = holding->rows;
        if (target->verb == VERB_TILE && !tile_locate(target, view, &block, error))
            return fail(error, "%s: %s: %s", plan_input(plan, input), target->entry->path,
                        error->text);
        block.head.has_digest &= plan->set->inputs.count > 1;
        if ((needs_values || block.head.has_digest) &&
            !look_at_values(plan, target, reader, &block, error))
            return false;
    }
    block_seal(&block);
    return true;
}
