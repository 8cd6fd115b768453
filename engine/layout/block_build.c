#include "layout/block_build.h"

#include <string.h>

#include "hdf5/checksum.h"
#include "hdf5/packed_values.h"
#include "layout/sparse.h"
#include "layout/tile_origin.h"
#include "plan/fill_rule.h"
#include "read/rule_match.h"
#include "util/arith.h"

#define STRIDE_BYTES (4 * MIB)

static void note_ends(struct block_head *head, hid_t type, struct bytes values)
{
    struct numeric_field field;
    if (!numeric_field_of(type, 0, &field) || !field.is_plain || !values.size)
        return;
    if (!head->has_ends)
        head->first = (double)numeric_field_load(&field, values.data);
    head->last = (double)numeric_field_load(&field, values.data + values.size - field.size);
    head->has_ends = true;
}

static bool read_values(const struct object_layout *object, struct reader *reader,
                        struct block *block, struct error *error)
{
    int skip = object_added_axes(object, block->head.input);
    struct box all;
    box_set(&all, object->rank - skip, block->source + skip, block->count + skip);
    if (!reader_open(reader, block->head.input, entry_source(object->entry), error))
        return false;

    AUTO_H5 hid_t type = type_decode(object->type);
    reader_for_each_box (cursor, reader, &all, STRIDE_BYTES) {
        AUTO_BUFFER struct buffer packed = {0};
        struct box box = cursor.box;
        if (!reader_read_values(reader, &box, object->type, &packed, error))
            return false;
        note_ends(&block->head, type, buffer_bytes(&packed));
        if (object->ops.count) {
            AUTO_FREE unsigned char *values = xmalloc(box_volume(&box) * object->element_size);
            packed_copy_own_bytes(type, box_volume(&box), &packed, values, false);
            field_ops_survey(&object->ops, &box, values, object->element_size, block->stats);
        }
        for (int axis = 0; axis < box.rank; axis++)
            box.start[axis] -= all.start[axis];
        block->head.digest += checksum_values(all.count, &box, object->type, buffer_bytes(&packed));
    }
    return true;
}

/* NULL if the output takes nothing of it from this input. */
static const struct input_entry *input_entry_of(const struct object_layout *object,
                                                const struct input_view *view)
{
    const struct input_entry *input_entry = view->input_entries[object->id];
    if (!input_entry || (object_takes_first(object->planned) &&
                         input_entry->input != object->entry->variants->first_input))
        return NULL;
    bool may_be_empty = object->rule_kind == RULE_CONCAT || object->rule_kind == RULE_TILE;
    return may_be_empty && input_entry->rows == 0 && object->planned->axis == 0 ? NULL
                                                                                : input_entry;
}

static uint64_t base_rows(const struct field_op *op, const struct input_view *view)
{
    return op->base != NOT_FOUND && view->input_entries[op->base]
               ? view->input_entries[op->base]->rows
               : 0;
}

/* Offset's by= reads positions in the set, so each input must be given at its own. */
static bool check_file_number(const struct layout *layout, const struct input_view *view,
                              uint32_t input, struct error *error)
{
    const struct selector *number = &layout->plan->rules->number;
    const struct object_info *info =
        number->attribute ? input_view_info(view, number->path, number->attribute) : NULL;
    long double place;
    if (!info || !info_numbers(info, &place, 1) || place == input)
        return true;
    return fail(error,
                "%s: %s@%s says that this is file %.0Lf of its set, but it is given as file %u; "
                "give the whole set, in order",
                layout_input(layout, input), number->path, number->attribute, place, input);
}

/* The layout rank then passes over the object, and the other objects go on. */
static bool keep_fault(const struct layout *layout, const struct object_layout *object,
                       struct block *block, struct error *error)
{
    error_set(error, "%s: %s: %s", layout_input(layout, block->head.input), object->entry->path,
              error->text);
    notices_fault(layout->notices, object->entry->label, error->text);
    block->head.is_faulty = true;
    block_seal(block);
    return true;
}

bool block_build(const struct layout *layout, const struct object_layout *object,
                 const struct input_view *view, uint32_t input, struct reader *reader,
                 struct buffer *message, struct error *error)
{
    const struct input_entry *input_entry = input_entry_of(object, view);
    const struct object_info *info =
        input_entry ? &layout->catalog->infos.at[input_entry->info] : NULL;
    int skip = object->rule_kind == RULE_STACK;
    if (info && (info->fields.rank + skip != object->rank || !object_counts(object->planned, info)))
        info = NULL;
    uint64_t table_rows = 0;
    bool fits_table = !object_is_filled(object->planned) ||
                      fill_rule_rows(object->planned, view, &table_rows, error);
    bool counts_rows = table_rows || !fits_table;
    bool needs_values = rule_is(object->planned->rule, FORM_INDPTR);
    vec_each (op, &object->ops) {
        counts_rows |= base_rows(op, view) > 0;
        needs_values |= field_op_may_widen(op);
    }
    if (!info && !counts_rows)
        return true;
    if (object->planned->owners != NOT_FOUND && !check_file_number(layout, view, input, error))
        return false;

    struct block block = block_append(message, object);
    block.head = (struct block_head){.object = object->id,
                                     .input = input,
                                     .info = info ? input_entry->info : NOT_FOUND,
                                     .has_digest = object->rule_kind == RULE_SAME &&
                                                   object->action == ACTION_PLACE};
    for (size_t i = 0; i < object->ops.count; i++)
        block.stats[i].rows = base_rows(&object->ops.at[i], view);
    if (!fits_table)
        return keep_fault(layout, object, &block, error);
    block.count[0] = table_rows;
    if (info) {
        block.count[0] = max_u64(1, info->fields.stack_height);
        memcpy(block.count + skip, info->dims, (size_t)info->fields.rank * sizeof(hsize_t));
        block.count[skip] = input_entry->rows;
        if (object->rule_kind == RULE_TILE &&
            !tile_origin_find(layout, object, view, &block, error))
            return keep_fault(layout, object, &block, error);
        block.head.has_digest &= layout->set->inputs.count > 1;
        if ((needs_values || block.head.has_digest) && !read_values(object, reader, &block, error))
            return false;
    }
    AUTO_BUFFER struct buffer sparse = {0};
    if (info && !sparse_describe(layout, object, &block, reader, &sparse, error))
        return false;
    block.head.sparse_bytes = sparse.size;
    block_seal(&block);
    buffer_append(message, sparse.data, sparse.size);
    return true;
}
