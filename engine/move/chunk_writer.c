#include "move/chunk_writer.h"

#include "hdf5/checksum.h"
#include "move/allotment.h"
#include "util/threads.h"

struct chunk {
    const struct object_layout *object;
    const hsize_t *start;
    struct stored_chunk stored; /* of size 0 if it need not be written */
    unsigned char *bytes;
    uint32_t input; /* if it is summed for that input's block */
    uint64_t sum;   /* of its stored bytes, if anything needs that */

    /* If it is still to be encoded: the array that it is cut from. */
    const struct box *box;
    const unsigned char *values;
};

struct chunk_writer {
    struct output *output;
    struct index_writer *indexes;
    VEC(struct chunk) chunks;
    struct arena starts;
    unsigned threads;
    struct chunk_encoder *encoders;
};

struct chunk_writer *chunk_writer_new(struct index_writer *indexes, unsigned threads)
{
    struct chunk_writer *writer = xcalloc(1, sizeof *writer);
    *writer = (struct chunk_writer){.output = indexes->output,
                                    .indexes = indexes,
                                    .threads = threads,
                                    .encoders = xcalloc(threads, sizeof(struct chunk_encoder))};
    return writer;
}

static void forget_chunks(struct chunk_writer *writer)
{
    vec_each (chunk, &writer->chunks)
        free(chunk->bytes);
    writer->chunks.count = 0;
    arena_free(&writer->starts);
}

void chunk_writer_free(struct chunk_writer *writer)
{
    forget_chunks(writer);
    for (unsigned i = 0; i < writer->threads; i++)
        chunk_encoder_free(&writer->encoders[i]);
    free(writer->chunks.at);
    free(writer->encoders);
    free(writer);
}

static struct chunk *add(struct chunk_writer *writer, const struct object_layout *object,
                         const hsize_t *start)
{
    start = arena_copy(&writer->starts, start, (size_t)object->rank * sizeof *start);
    vec_append(&writer->chunks,
               (struct chunk){.object = object, .start = start, .input = NOT_FOUND});
    return vec_last(&writer->chunks);
}

void chunk_writer_add_values(struct chunk_writer *writer, const struct object_layout *object,
                             const struct box *box, const unsigned char *values)
{
    struct grid grid;
    for (uint64_t i = 0, count = grid_over(&grid, box, object->chunk); i < count; i++) {
        struct box cell;
        grid_cell(&grid, i, &cell);
        struct chunk *chunk = add(writer, object, cell.start);
        chunk->box = box;
        chunk->values = values;
    }
}

void *chunk_writer_add_stored(struct chunk_writer *writer, const struct object_layout *object,
                              uint32_t input, const hsize_t *start,
                              const struct stored_chunk *stored)
{
    struct chunk *chunk = add(writer, object, start);
    chunk->stored = *stored;
    chunk->input = writer->output->block_sums ? input : NOT_FOUND;
    return chunk->bytes = xmalloc(stored->size);
}

static uint64_t sum_stored(const struct chunk *chunk)
{
    struct box cell;
    box_set(&cell, chunk->object->rank, chunk->start, chunk->object->chunk);
    return checksum_stored(chunk->object->dims, &cell, chunk->stored.filter_mask,
                           bytes_of(chunk->bytes, chunk->stored.size));
}

static bool encode(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)error;
    struct chunk_writer *writer = context;
    struct chunk *chunk = &writer->chunks.at[index];
    const struct object_layout *object = chunk->object;
    const struct chunk_format format = {.shape = object->chunk,
                                        .element_size = object_stored_size(object),
                                        .fill = object->fill,
                                        .pipeline = &object->pipeline};
    if (chunk->values)
        chunk->bytes = chunk_encode(&writer->encoders[thread], &format, chunk->start, chunk->box,
                                    chunk->values, &chunk->stored);
    if (chunk->stored.size && (chunk->input != NOT_FOUND || object->is_undecodable))
        chunk->sum = sum_stored(chunk);
    return true;
}

static void add_to_sums(const struct output *output, const struct chunk *chunk)
{
    const struct object_layout *object = chunk->object;
    if (object->is_undecodable)
        dataset_checksum_add_sum(output->checksums, SUM_AS_STORED, object, chunk->sum);
    if (chunk->input == NOT_FOUND)
        return;
    struct box cell, whole;
    box_set(&cell, object->rank, chunk->start, object->chunk);
    box_set(&whole, object->rank, NULL, object->dims);
    box_intersect(&cell, &whole, &cell);
    block_sums_add(output->block_sums, (struct block_sum){.object = object->id,
                                                          .input = chunk->input,
                                                          .is_of_chunks = true,
                                                          .elements = box_volume(&cell),
                                                          .sum = chunk->sum});
}

bool chunk_writer_flush(struct chunk_writer *writer, struct error *error)
{
    struct output *output = writer->output;
    parallel_for(writer->threads, writer->chunks.count, encode, writer, error);
    uint64_t size = 0;
    vec_each (chunk, &writer->chunks)
        size += chunk->stored.size;
    struct allotment allotment = allotment_take(output, size);

    AUTO_VEC extent_list extents = {0};
    uint64_t offset = allotment.offset;
    bool ok = true;
    vec_each (chunk, &writer->chunks) {
        if (!chunk->stored.size)
            continue;
        add_to_sums(output, chunk);
        chunk->stored.address = offset;
        ok = ok &&
             index_writer_add(writer->indexes, chunk->object, chunk->start, chunk->stored, error);
        vec_append(&extents, extent_of(offset, chunk->bytes, chunk->stored.size));
        offset += chunk->stored.size;
        chunk->bytes = NULL;
    }
    forget_chunks(writer);
    allotment_fill(output, allotment, &extents);
    return output_write_behind(output, ok, error);
}
