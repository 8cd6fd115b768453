#include "move/piece_read.h"

#include <string.h>

#include "hdf5/checksum.h"
#include "hdf5/packed_values.h"
#include "read/rule_match.h"
#include "util/arith.h"
#include "util/threads.h"

struct fetch {
    const struct plan *plan;
    struct piece_data **pieces;
};

/* So that each file and dataset is opened once, and an input's keys are joined together. */
static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = &(*(struct piece_data *const *)left)->piece;
    const struct piece *b = &(*(struct piece_data *const *)right)->piece;
    const uint64_t keys[][2] = {{a->head.input, b->head.input},
                                {a->head.is_derived, b->head.is_derived},
                                {a->head.object, b->head.object},
                                {a->source[0], b->source[0]}};
    return compare_in_turn(keys, COUNT_OF(keys));
}

static bool read_piece(const struct plan *plan, struct reader *reader, struct piece_data *data,
                       struct error *error)
{
    const struct output_object *object = &plan->objects[data->piece.head.object];
    struct box source;
    piece_source(object, &data->piece, &source);
    if (!reader_open(reader, data->piece.head.input, entry_source(plan->catalog, object->entry),
                     error))
        return false;
    return object->has_pointers
               ? reader_read_packed(reader, &source, object->type, &data->packed, error)
               : reader_read(reader, &source, object->type, data->values, error);
}

static bool apply_rules(const struct plan *plan, const struct piece_data *data, void *values,
                        struct error *error)
{
    const struct output_object *object = &plan->objects[data->piece.head.object];
    struct box source;
    piece_source(object, &data->piece, &source);
    return field_ops_apply(&object->ops, &source, values, object->element_size, data->piece.stats,
                           error) ||
           fail(error, "%s: %s: %s", plan_input(plan, data->piece.head.input), object->entry->path,
                error->text);
}

/* Where the sum cannot be taken here, it is taken by whoever has the final values. */
static bool is_summed_here(const struct output_object *object)
{
    return object->action == ACTION_PLACE && !object->has_holes && !object->is_undecodable &&
           !object_is_mapped(object);
}

static bool finish_fixed(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    const struct fetch *fetch = context;
    struct piece_data *data = fetch->pieces[index];
    const struct output_object *object = &fetch->plan->objects[data->piece.head.object];
    if (object->has_pointers)
        return true;
    if (object->ops.count && !data->piece.head.is_derived &&
        !apply_rules(fetch->plan, data, data->values, error))
        return false;
    if (is_summed_here(object))
        data->checksum =
            checksum_fixed(object->dims, &data->piece.box, data->values, object->element_size);
    return true;
}

static bool finish_variable(const struct plan *plan, struct piece_data *data, struct error *error)
{
    const struct output_object *object = &plan->objects[data->piece.head.object];
    AUTO_H5 hid_t type = type_decode(object->type);
    uint64_t count = box_volume(&data->piece.box);
    if (object->ops.count) {
        AUTO_FREE unsigned char *values = xcalloc(count, object->element_size);
        packed_copy_own_bytes(type, count, &data->packed, values, false);
        if (!apply_rules(plan, data, values, error))
            return false;
        packed_copy_own_bytes(type, count, &data->packed, values, true);
    }
    if (is_summed_here(object) && !type_contains(type, H5T_STD_REF_DSETREG))
        data->checksum =
            checksum_variable(object->dims, &data->piece.box, type, buffer_bytes(&data->packed));
    return true;
}

/* Under offset's by=, zeroes the elements that speak of another input's rows. */
static bool keep_own_elements(const struct plan *plan, struct reader *reader,
                              struct piece_data *data, struct error *error)
{
    const struct output_object *object = &plan->objects[data->piece.head.object];
    AUTO_BUFFER struct buffer type = {0};
    AUTO_BUFFER struct buffer owners = {0};
    type_encode(H5T_NATIVE_INT64, &type);
    const struct description *description = reader_open(
        reader, data->piece.head.input, plan->objects[object->owners].entry->path, error);
    if (!description)
        return false;
    if (description->info.fields.rank != object->rank)
        return fail(error, "%s: %s and %s differ in shape; mend the rule (%s)",
                    plan_input(plan, data->piece.head.input), object->entry->path,
                    plan->objects[object->owners].entry->path, object->rule->source);
    if (!reader_read_packed(reader, &data->piece.box, buffer_bytes(&type), &owners, error))
        return false;
    for (uint64_t i = 0; i < box_volume(&data->piece.box); i++) {
        if (((const int64_t *)owners.data)[i] != data->piece.head.input)
            memset(data->values + i * object->element_size, 0, object->element_size);
    }
    return true;
}

bool read_pieces(struct plan *plan, struct reader *reader, struct keys *keys,
                 piece_data_list *pieces, unsigned threads, bool ok, struct error *error)
{
    if (pieces->count > 1)
        qsort(pieces->at, pieces->count, sizeof(struct piece_data *), compare_pieces);
    vec_each (data, pieces)
        ok = ok && ((*data)->piece.head.is_derived ? keys_derive(keys, reader, *data, error)
                                                   : read_piece(plan, reader, *data, error));
    ok = keys_finish(keys, reader, ok, error);
    ok = reader_finish(reader, ok, error) && parallel_for(threads, pieces->count, finish_fixed,
                                                          &(struct fetch){plan, pieces->at}, error);

    vec_each (data, pieces) {
        struct output_object *object = &plan->objects[(*data)->piece.head.object];
        ok = ok && (!object->has_pointers || finish_variable(plan, *data, error)) &&
             (object->owners == NOT_FOUND || keep_own_elements(plan, reader, *data, error));
        object->checksum += (*data)->checksum;
    }
    return reader_finish(reader, ok, error);
}
