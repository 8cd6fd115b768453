#include "io/chunks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/files.h"
#include "base/number.h"
#include "base/parallel.h"
#include "io/driver.h"
#include "io/team.h"
#include "model/checksum.h"

struct chunk {
    struct target *target;
    const hsize_t *start;
    struct stored_chunk stored; /* of size 0 if it need not be written */
    const unsigned char *bytes;

    /* If it is still to be encoded: the array that it is cut from, and where the result goes. */
    const struct box *box;
    const unsigned char *values;
    unsigned thread;
    size_t offset;
};

struct encoder {
    struct codec codec;
    struct buffer whole_chunk, encoded;
};

struct chunk_writer {
    struct output *output;
    VEC(struct chunk) chunks;
    struct arena starts;
    unsigned threads;
    struct encoder *encoders;
};

struct chunk_writer *chunks_new(struct output *output, unsigned threads)
{
    struct chunk_writer *writer = xcalloc(1, sizeof *writer);
    *writer = (struct chunk_writer){output, .threads = threads,
                                    .encoders = xcalloc(threads, sizeof(struct encoder))};
    return writer;
}

void chunks_free(struct chunk_writer *writer)
{
    for (unsigned i = 0; i < writer->threads; i++) {
        codec_free(&writer->encoders[i].codec);
        buffer_free(&writer->encoders[i].whole_chunk);
        buffer_free(&writer->encoders[i].encoded);
    }
    arena_free(&writer->starts);
    free(writer->chunks.at);
    free(writer->encoders);
    free(writer);
}

static struct chunk *add(struct chunk_writer *writer, struct target *target, const hsize_t *start)
{
    start = arena_copy(&writer->starts, start, (size_t)target->rank * sizeof *start);
    vec_append(&writer->chunks, (struct chunk){.target = target, .start = start});
    return vec_last(&writer->chunks);
}

void chunks_add_values(struct chunk_writer *writer, struct target *target, const struct box *box,
                       const unsigned char *values)
{
    struct grid grid;
    for (uint64_t i = 0, count = grid_over(&grid, box, target->chunk); i < count; i++) {
        struct box cell;
        grid_cell(&grid, i, &cell);
        struct chunk *chunk = add(writer, target, cell.start);
        chunk->box = box;
        chunk->values = values;
    }
}

void chunks_add_stored(struct chunk_writer *writer, struct target *target, const hsize_t *start,
                       uint32_t filter_mask, struct bytes stored)
{
    struct chunk *chunk = add(writer, target, start);
    chunk->stored = (struct stored_chunk){0, (uint32_t)stored.size, filter_mask};
    chunk->bytes = stored.data;
}

void fill_values(const struct target *target, unsigned char *values, uint64_t count)
{
    size_t size = target->element_size;
    if (!target->fill.size)
        memset(values, 0, count * size);
    for (uint64_t i = 0; target->fill.size && i < count; i++)
        memcpy(values + i * size, target->fill.data, size);
}

/* Such a chunk reads the same if it is never written, so sparse data stays sparse. */
static bool is_all_fill(const struct target *target, struct bytes values)
{
    size_t size = target->element_size;
    for (size_t i = 0; i < size; i++) {
        if (values.data[i] != (target->fill.size ? target->fill.data[i] : 0))
            return false;
    }
    return memcmp(values.data, values.data + size, values.size - size) == 0;
}

static bool encode(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)error;
    struct chunk_writer *writer = context;
    struct chunk *chunk = &writer->chunks.at[index];
    struct encoder *encoder = &writer->encoders[thread];
    const struct target *target = chunk->target;
    if (!chunk->values)
        return true;

    struct box cell, inside;
    box_set(&cell, target->rank, chunk->start, target->chunk);
    box_intersect(&cell, chunk->box, &inside);
    struct bytes values = {chunk->values + box_index(chunk->box, cell.start) * target->element_size,
                           box_volume(&cell) * target->element_size};
    if (!box_equal(&inside, &cell) || !box_is_stretch(&cell, chunk->box)) {
        unsigned char *whole = buffer_resize(&encoder->whole_chunk, values.size);
        if (!box_equal(&inside, &cell))
            fill_values(target, whole, box_volume(&cell));
        box_copy(whole, &cell, chunk->values, chunk->box, target->element_size);
        values.data = whole;
    }
    if (is_all_fill(target, values))
        return true;

    int64_t level = writer->output->plan->options->deflate_level;
    chunk->thread = thread;
    chunk->offset = encoder->encoded.size;
    chunk->stored.filter_mask =
        codec_encode(&encoder->codec, &target->pipeline, level == UNSET ? FASTEST : (int)level,
                     values, target->element_size, &encoder->encoded);
    chunk->stored.size = (uint32_t)(encoder->encoded.size - chunk->offset);
    return true;
}

/* On the metadata rank: answers every rank's requests with addresses, in the same order. */
static bool reserve(struct output *output, struct mail *mail, struct error *error)
{
    for (struct bytes rest = buffer_bytes(&mail->inbox); rest.size;) {
        struct buffer *reply = &mail->to[get_u64(&rest)];
        const struct target *target = &output->plan->targets[get_u64(&rest)];
        struct stored_chunk chunk = *(const struct stored_chunk *)get_struct(&rest, sizeof chunk);
        const hsize_t *start = get_struct(&rest, (size_t)target->rank * sizeof *start);
        if (!driver_reserve_chunk(output_object(output, target), start, &chunk))
            return output_refused(output, target, error);
        put_u64(reply, chunk.address);
    }
    return true;
}

static bool write_chunks(struct chunk_writer *writer, struct bytes addresses, struct error *error)
{
    int fd = writer->output->fd;
    uint64_t first = UINT64_MAX, end = 0;
    vec_each (chunk, &writer->chunks) {
        if (!chunk->stored.size || !addresses.size) /* the metadata rank gave up, and says why */
            continue;
        uint64_t address = get_u64(&addresses);
        struct bytes stored = {chunk->values
                                   ? writer->encoders[chunk->thread].encoded.data + chunk->offset
                                   : chunk->bytes,
                               chunk->stored.size};
        if (!write_at(fd, stored.data, stored.size, address))
            return output_cannot_write(writer->output, errno, error);
        first = min_u64(first, address);
        end = max_u64(end, address + stored.size);
        if (chunk->target->is_opaque) {
            struct box cell;
            box_set(&cell, chunk->target->rank, chunk->start, chunk->target->chunk);
            chunk->target->checksum +=
                checksum_stored(chunk->target->dims, &cell, chunk->stored.filter_mask, stored);
        }
    }
    /* The storage can work while the next round is encoded. A failure shows at the fsync. */
    if (first < end)
        sync_file_range(fd, (off_t)first, (off_t)(end - first), SYNC_FILE_RANGE_WRITE);
    return true;
}

bool chunks_flush(struct chunk_writer *writer, struct error *error)
{
    parallel_for(writer->threads, writer->chunks.count, encode, writer, error);

    AUTO_MAIL struct mail mail = mail_new();
    vec_each (chunk, &writer->chunks) {
        struct buffer *request = &mail.to[METADATA_RANK];
        if (!chunk->stored.size)
            continue;
        put_u64(request, team_rank());
        put_u64(request, target_id(writer->output->plan, chunk->target));
        put_struct(request, &chunk->stored, sizeof chunk->stored);
        put_struct(request, chunk->start, (size_t)chunk->target->rank * sizeof(hsize_t));
    }
    mail_exchange(&mail);
    bool ok = output_check(writer->output, reserve(writer->output, &mail, error), error);
    mail_exchange(&mail);
    ok = ok && write_chunks(writer, buffer_bytes(&mail.inbox), error);

    writer->chunks.count = 0;
    arena_free(&writer->starts);
    for (unsigned i = 0; i < writer->threads; i++)
        writer->encoders[i].encoded.size = 0;
    return ok;
}
