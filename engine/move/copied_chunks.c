/*
 * copy_file_range would be slower on ext4, and Linux refuses it between file systems of different
 * kinds, such as a buffer and Lustre.
 */
#include "move/copied_chunks.h"

#include "hdf5/checksum.h"
#include "read/rule_match.h"

struct copied_chunk {
    struct chunk_witness witness; /* first, so that it leads to the rest */
    const struct object_layout *object;
    struct box cell;
    uint32_t input, filter_mask;
    uint64_t elements, sum, stored_sum;
};

static void sum_chunk(struct chunk_witness *witness, struct bytes stored,
                      const unsigned char *values)
{
    struct copied_chunk *chunk = (struct copied_chunk *)witness;
    const struct object_layout *object = chunk->object;
    struct box inside;
    box_set(&inside, object->rank, NULL, object->dims);
    box_intersect(&inside, &chunk->cell, &inside);
    chunk->elements = box_volume(&inside);
    size_t size = chunk->elements * object->element_size;
    AUTO_BUFFER struct buffer cut = {0};
    if (!box_is_contiguous(&inside, &chunk->cell))
        box_copy(buffer_resize(&cut, size), &inside, values, &chunk->cell, object->element_size);
    chunk->sum =
        dataset_checksum_of_box(object, &inside, bytes_of(cut.data ? cut.data : values, size));
    chunk->stored_sum = checksum_stored(object->dims, &chunk->cell, chunk->filter_mask, stored);
}

/* Where a cell of the output starts in the piece's input. */
static const hsize_t *source_of(const struct object_layout *object, const struct piece *piece,
                                const struct box *cell, hsize_t *room)
{
    for (int axis = 0; axis < object->rank; axis++)
        room[axis] = cell->start[axis] + piece->source[axis] - piece->box.start[axis];
    return room + (object->rule_kind == RULE_STACK);
}

enum copy_result chunk_copier_start(struct chunk_copier *copier, const struct piece_reader *source,
                                    const struct piece *piece, struct error *error)
{
    const struct object_layout *object = &source->layout->objects[piece->head.object];
    if (!reader_open(source->reader, piece->head.input, entry_source(object->entry), error))
        return COPY_FAILED;
    struct grid grid;
    struct box cell;
    hsize_t room[MAX_RANK];
    uint64_t count = grid_over(&grid, &piece->box, object->chunk);
    AUTO_FREE struct stored_chunk *found = xcalloc(count, sizeof *found);
    for (uint64_t i = 0; i < count; i++) {
        grid_cell(&grid, i, &cell);
        if (!reader_locate(source->reader, source_of(object, piece, &cell, room), &found[i]) ||
            !found[i].size)
            return COPY_IMPOSSIBLE;
    }

    bool is_summed = copier->decodes && !object->is_undecodable;
    bool is_witnessed = is_summed && object->pipeline.is_builtin && !object->ops.count;
    for (uint64_t i = 0; i < count; i++) {
        grid_cell(&grid, i, &cell);
        void *stored = chunk_writer_add_stored(copier->writer, object,
                                               is_summed ? NOT_FOUND : piece->head.input,
                                               cell.start, &found[i]);
        if (!is_witnessed) {
            reader_read_stored(source->reader, &found[i], stored);
            continue;
        }
        struct copied_chunk *chunk = xmalloc(sizeof *chunk);
        *chunk = (struct copied_chunk){.witness.see = sum_chunk,
                                       .object = object,
                                       .cell = cell,
                                       .input = piece->head.input,
                                       .filter_mask = found[i].filter_mask};
        vec_append(&copier->decoded, chunk);
        reader_read_witnessed(source->reader, source_of(object, piece, &cell, room), &found[i],
                              stored, &chunk->witness);
    }
    source->checksums[object->id].gaps |= !copier->decodes && !object->is_undecodable;
    return is_summed && !is_witnessed ? COPY_NEEDS_VALUES : COPY_STARTED;
}

void chunk_copier_finish(struct chunk_copier *copier, const struct piece_reader *source)
{
    vec_each (each, &copier->decoded) {
        AUTO_FREE struct copied_chunk *chunk = *each;
        struct dataset_checksum *checksum = &source->checksums[chunk->object->id];
        dataset_checksum_add_sum(source->checksums, SUM_AS_READ, chunk->object, chunk->sum);
        checksum->copied_elements += chunk->elements;
        checksum->copied_sum += chunk->stored_sum;
        block_sums_add(source->block_sums, (struct block_sum){.object = chunk->object->id,
                                                              .input = chunk->input,
                                                              .elements = chunk->elements,
                                                              .sum = chunk->sum});
    }
    free(copier->decoded.at);
    *copier = (struct chunk_copier){.writer = copier->writer, .decodes = copier->decodes};
}
