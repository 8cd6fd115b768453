#include "move/piece_read.h"

#include <string.h>

#include "read/rule_match.h"
#include "util/arith.h"
#include "util/threads.h"

struct piece_loop {
    const struct piece_reader *source;
    struct piece_data **pieces;
    uint64_t *sums; /* by piece */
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

static bool read_piece(const struct layout *layout, struct reader *reader, struct piece_data *data,
                       struct error *error)
{
    const struct object_layout *object = &layout->objects[data->piece.head.object];
    struct box source;
    piece_source(object, &data->piece, &source);
    if (!reader_open(reader, data->piece.head.input, entry_source(object->entry), error))
        return false;
    if (object->has_pointers)
        return reader_read_packed_later(reader, &source, object->type, &data->packed, error);
    return reader_read(reader, &source, object->type, data->values, error);
}

static bool apply_rules(const struct layout *layout, struct piece_data *data, struct error *error)
{
    const struct object_layout *object = &layout->objects[data->piece.head.object];
    struct box source;
    piece_source(object, &data->piece, &source);
    bool ok = object->has_pointers
                  ? field_ops_apply_packed(&object->ops, &source, &data->packed, object->type,
                                           data->piece.stats, error)
                  : field_ops_apply(&object->ops, &source, data->values, object->element_size,
                                    data->piece.stats, error);
    return ok || piece_blame(layout, &data->piece, error);
}

static uint64_t sum_piece(const struct piece_reader *source, const struct piece_data *data)
{
    const struct object_layout *object = &source->layout->objects[data->piece.head.object];
    bool is_site = source->checksums && checksum_site_of(object) == SUM_AS_READ;
    if (!is_site && !source->block_sums)
        return 0;
    uint64_t sum =
        dataset_checksum_of_box(object, &data->piece.box, piece_data_bytes(data, object));
    if (is_site)
        dataset_checksum_add_sum(source->checksums, SUM_AS_READ, object, sum);
    return sum;
}

/* Rules for values with pointers, and references, need HDF5. */
static bool needs_main_thread(const struct object_layout *object)
{
    return object->has_pointers &&
           (object->ops.count || !object->element || object->element->has_references);
}

static bool finish_piece(const struct piece_reader *source, struct piece_data *data, uint64_t *sum,
                         struct error *error)
{
    const struct object_layout *object = &source->layout->objects[data->piece.head.object];
    if (object->ops.count && !data->piece.head.is_derived &&
        !apply_rules(source->layout, data, error))
        return false;
    *sum = sum_piece(source, data);
    return true;
}

static bool finish_on_thread(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    const struct piece_loop *loop = context;
    struct piece_data *data = loop->pieces[index];
    return needs_main_thread(&loop->source->layout->objects[data->piece.head.object]) ||
           finish_piece(loop->source, data, &loop->sums[index], error);
}

/* Under offset's by=, zeroes the elements that speak of another input's rows. */
static bool keep_own_elements(const struct layout *layout, struct reader *reader,
                              struct piece_data *data, struct error *error)
{
    const struct object_layout *object = &layout->objects[data->piece.head.object];
    AUTO_BUFFER struct buffer type = {0};
    AUTO_BUFFER struct buffer owners = {0};
    type_encode(H5T_NATIVE_INT64, &type);
    const struct description *description =
        reader_open(reader, data->piece.head.input,
                    layout->objects[object->planned->owners].entry->path, error);
    if (!description)
        return false;
    if (description->info.fields.rank != object->rank)
        return fail(error, "%s: %s and %s differ in shape; mend the rule (%s)",
                    layout_input(layout, data->piece.head.input), object->entry->path,
                    layout->objects[object->planned->owners].entry->path,
                    object->planned->rule->source);
    if (!reader_read_packed(reader, &data->piece.box, buffer_bytes(&type), &owners, error))
        return false;
    for (uint64_t i = 0; i < box_volume(&data->piece.box); i++) {
        if (((const int64_t *)owners.data)[i] != data->piece.head.input)
            memset(data->values + i * object->element_size, 0, object->element_size);
    }
    return true;
}

static bool start_reading(const struct piece_reader *source, const piece_data_list *pieces,
                          struct error *error)
{
    const struct value_source *computed = &source->computed;
    vec_each (data, pieces) {
        const struct piece_head *head = &(*data)->piece.head;
        if (head->is_derived) {
            if (!computed->request(computed->context, source->reader,
                                   &source->layout->objects[head->object], *data, error))
                return false;
        } else if (!read_piece(source->layout, source->reader, *data, error)) {
            return false;
        }
    }
    return true;
}

static bool finish_pieces(const struct piece_reader *source, const piece_data_list *pieces,
                          struct error *error)
{
    const struct layout *layout = source->layout;
    AUTO_FREE uint64_t *sums = xcalloc(pieces->count, sizeof *sums);
    struct piece_loop loop = {.source = source, .pieces = pieces->at, .sums = sums};
    if (!parallel_for(layout->resources.threads, pieces->count, finish_on_thread, &loop, error))
        return false;
    vec_each (data, pieces) {
        const struct object_layout *object = &layout->objects[(*data)->piece.head.object];
        uint64_t *sum = &sums[data - pieces->at];
        if (needs_main_thread(object) && !finish_piece(source, *data, sum, error))
            return false;
        if (object->action == ACTION_PLACE && !(*data)->piece.head.is_derived)
            block_sums_add(source->block_sums,
                           (struct block_sum){.object = object->id,
                                              .input = (*data)->piece.head.input,
                                              .elements = box_volume(&(*data)->piece.box),
                                              .sum = *sum});
        if (object->planned->owners != NOT_FOUND &&
            !keep_own_elements(layout, source->reader, *data, error))
            return false;
    }
    return true;
}

bool read_pieces(const struct piece_reader *source, piece_data_list *pieces, bool ok,
                 struct error *error)
{
    if (pieces->count > 1)
        qsort(pieces->at, pieces->count, sizeof(struct piece_data *), compare_pieces);
    if (ok)
        ok = start_reading(source, pieces, error);
    if (source->computed.finish)
        ok = source->computed.finish(source->computed.context, source->reader, ok, error);
    if (!reader_finish(source->reader, ok, error))
        return false;
    return reader_finish(source->reader, finish_pieces(source, pieces, error), error);
}
