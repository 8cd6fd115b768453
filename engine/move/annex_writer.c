#include "move/annex_writer.h"

#include <assert.h>
#include <errno.h>

#include "comm/comm.h"
#include "util/fs.h"

void annex_writer_free(struct annex_writer *writer)
{
    codec_free(&writer->codec);
    buffer_free(&writer->pending);
    free(writer->positions.at);
}

/* Returns whether all ranks have finished. */
static bool flush(struct annex_writer *writer, bool has_finished)
{
    assert(writer->most_pending);
    AUTO_BUFFER struct buffer all = {0};
    put_u64(&all, writer->pending.size);
    put_u64(&all, has_finished);
    comm_allgather(&all);
    uint64_t start = 0;
    struct bytes rest = buffer_bytes(&all);
    for (uint32_t rank = 0; rank < comm_size(); rank++) {
        if (rank == comm_rank())
            start = writer->annex.size;
        writer->annex.size += get_u64(&rest);
        has_finished &= get_u64(&rest) != 0;
    }

    while (writer->first_pending < writer->positions.count)
        writer->positions.at[writer->first_pending++] += start;
    writer->own_checksum += annex_checksum(buffer_bytes(&writer->pending), start);
    if (!writer->failure && !write_at(writer->fd, writer->pending.data, writer->pending.size,
                                      writer->annex.offset + start))
        writer->failure = errno;
    writer->pending.size = 0;
    return has_finished;
}

size_t annex_writer_add(struct annex_writer *writer, struct bytes contents, size_t element_size)
{
    vec_append(&writer->positions, writer->pending.size);
    annex_encode_frame(&writer->codec, contents, element_size, &writer->pending);
    if (writer->most_pending && writer->pending.size >= writer->most_pending)
        flush(writer, false);
    return writer->positions.count - 1;
}

uint64_t annex_writer_pending(const struct annex_writer *writer)
{
    uint64_t size = writer->pending.size;
    comm_allreduce_sum(&size, 1);
    return size;
}

void annex_writer_attach(struct annex_writer *writer, int fd, struct annex annex,
                         uint64_t most_pending)
{
    writer->fd = fd;
    writer->annex = annex;
    writer->most_pending = most_pending;
}

uint64_t annex_writer_position(struct annex_writer *writer, size_t frame)
{
    if (frame >= writer->first_pending)
        flush(writer, false);
    return writer->positions.at[frame];
}

bool annex_writer_finish(struct annex_writer *writer)
{
    while (!flush(writer, true))
        continue;
    comm_allreduce_sum(&writer->own_checksum, 1);
    writer->annex.checksum += writer->own_checksum;
    writer->own_checksum = 0;
    errno = writer->failure;
    return !writer->failure;
}
