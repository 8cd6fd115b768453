#include "move/chunk_writer.h"

#include <string.h>

#include "comm/comm.h"
#include "hdf5/checksum.h"
#include "move/stripes.h"
#include "util/threads.h"

struct chunk {
    const struct object_layout *object;
    const hsize_t *start;
    struct stored_chunk stored; /* of size 0 if it need not be written */
    unsigned char *bytes;
    uint32_t input; /* with the next, if it is summed for that input's block */
    uint64_t sum;

    /* If it is still to be encoded: the array that it is cut from. */
    const struct box *box;
    const unsigned char *values;
};

struct chunk_writer {
    struct output *output;
    VEC(struct chunk) chunks;
    struct arena starts;
    unsigned threads;
    struct chunk_encoder *encoders;
};

struct chunk_writer *chunk_writer_new(struct output *output, unsigned threads)
{
    struct chunk_writer *writer = xcalloc(1, sizeof *writer);
    *writer = (struct chunk_writer){.output = output,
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
    if (chunk->input != NOT_FOUND)
        chunk->sum = sum_stored(chunk);
    const struct chunk_format format = {.shape = object->chunk,
                                        .element_size = object->element_size,
                                        .fill = object->fill,
                                        .pipeline = &object->pipeline};
    if (chunk->values)
        chunk->bytes = chunk_encode(&writer->encoders[thread], &format, chunk->start, chunk->box,
                                    chunk->values, &chunk->stored);
    return true;
}

static void request_addresses(const struct chunk_writer *writer, struct buffer *requests)
{
    vec_each (chunk, &writer->chunks) {
        if (!chunk->stored.size)
            continue;
        put_u64(requests, comm_rank());
        put_u64(requests, chunk->object->id);
        put_struct(requests, &chunk->stored, sizeof chunk->stored);
        put_struct(requests, chunk->start, (size_t)chunk->object->rank * sizeof(hsize_t));
    }
}

/* On the root rank: answers every rank's requests with cuts, in the same order. */
static bool reserve(struct output *output, struct exchange *exchange, struct error *error)
{
    AUTO(stripes_free) struct stripes stripes = {.size = output->stripe_size};
    for (struct bytes rest = buffer_bytes(&exchange->inbox); rest.size;) {
        uint32_t rank = (uint32_t)get_u64(&rest);
        const struct object_layout *object = &output->layout->objects[get_u64(&rest)];
        struct stored_chunk chunk = *(const struct stored_chunk *)get_struct(&rest, sizeof chunk);
        const hsize_t *start = get_struct(&rest, (size_t)object->rank * sizeof *start);
        if (!vfd_reserve_chunk(output_open_index(output, object), start, &chunk))
            return output_refused(output, object, error);
        struct cut cut = stripes_cut(&stripes, chunk.address, chunk.size, rank);
        put_struct(&exchange->to[rank], &cut, sizeof cut);
    }
    return true;
}

static void add_to_sums(const struct output *output, const struct chunk *chunk)
{
    const struct object_layout *object = chunk->object;
    if (object->is_undecodable)
        dataset_checksum_add_sum(output->checksums, SUM_AS_STORED, object, sum_stored(chunk));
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

static void send_end(struct buffer *message, uint64_t offset, struct bytes bytes)
{
    if (bytes.size) {
        put_u64(message, offset);
        put_bytes(message, bytes);
    }
}

/* Keeps the middle of a chunk, and addresses its ends to the writers of their stripes. */
static void divide(struct chunk *chunk, const struct cut *cut, extent_list *own,
                   struct exchange *ends)
{
    size_t tail_start = chunk->stored.size - cut->tail_size;
    struct bytes middle = {.data = chunk->bytes + cut->head_size,
                           .size = tail_start - cut->head_size};
    send_end(&ends->to[cut->head_writer], cut->offset,
             (struct bytes){.data = chunk->bytes, .size = cut->head_size});
    send_end(&ends->to[cut->tail_writer], cut->offset + tail_start,
             (struct bytes){.data = chunk->bytes + tail_start, .size = cut->tail_size});
    if (middle.size) {
        vec_append(own, (struct extent){.offset = cut->offset + cut->head_size,
                                        .bytes = middle,
                                        .block = chunk->bytes});
        chunk->bytes = NULL;
    }
}

/* Collective. `cuts` ends early if the root rank gave up. */
static void gather_extents(struct chunk_writer *writer, struct bytes cuts, extent_list *own)
{
    AUTO_EXCHANGE struct exchange ends = exchange_new();
    vec_each (chunk, &writer->chunks) {
        if (!chunk->stored.size || !cuts.size)
            continue;
        add_to_sums(writer->output, chunk);
        divide(chunk, get_struct(&cuts, sizeof(struct cut)), own, &ends);
    }
    comm_alltoallv(&ends);
    for (struct bytes rest = buffer_bytes(&ends.inbox); rest.size;) {
        uint64_t offset = get_u64(&rest);
        struct bytes end = get_bytes(&rest);
        unsigned char *copy = memcpy(xmalloc(end.size), end.data, end.size);
        vec_append(own, (struct extent){.offset = offset,
                                        .bytes = {.data = copy, .size = end.size},
                                        .block = copy});
    }
}

bool chunk_writer_flush(struct chunk_writer *writer, struct error *error)
{
    struct output *output = writer->output;
    parallel_for(writer->threads, writer->chunks.count, encode, writer, error);

    AUTO_EXCHANGE struct exchange addresses = exchange_new();
    request_addresses(writer, &addresses.to[ROOT_RANK]);
    comm_alltoallv(&addresses);
    bool ok = output_check(output, reserve(output, &addresses, error), error);
    comm_alltoallv(&addresses);

    extent_list own = {0};
    gather_extents(writer, buffer_bytes(&addresses.inbox), &own);
    forget_chunks(writer);
    return output_write_behind(output, &own, ok, error);
}
