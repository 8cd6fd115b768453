#include "verify/annex.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "comm/comm.h"
#include "hdf5/checksum.h"
#include "util/arith.h"
#include "util/fs.h"

#define WORD sizeof(uint64_t)
#define STRIDE_BYTES (4 * MIB)

enum {
    RECORD_LEVEL = 2,
    MAX_DEFLATE_RATIO = 1032,
    MAX_SHUFFLED_BYTES = 256, /* a wider element is no number */
};

/* Little-endian. */
struct frame_head {
    uint64_t hash, size; /* of the contents */
    uint64_t stored_size;
    uint32_t element_size, filter_mask;
};

uint64_t annex_checksum(struct bytes bytes, uint64_t position)
{
    return checksum_run(bytes.data, bytes.size / WORD, WORD, position / WORD);
}

/* The filters of a chunk of the output: shuffle, then deflate. */
static struct pipeline pipeline_for(size_t element_size, bool is_record)
{
    AUTO_BUFFER struct buffer filters = {0};
    put_step(&filters, step_for_writing(H5Z_FILTER_SHUFFLE, NULL), element_size, 0);
    put_step(&filters, step_for_writing(H5Z_FILTER_DEFLATE, &(int64_t){RECORD_LEVEL}), element_size,
             0);
    struct pipeline pipeline = pipeline_of(buffer_bytes(&filters), element_size);
    if (!is_record)
        pipeline_find(&pipeline, H5Z_FILTER_DEFLATE)->level = FASTEST;
    return pipeline;
}

void annex_encode_frame(struct codec *codec, struct bytes contents, size_t element_size,
                        struct buffer *frames)
{
    size_t shuffled = element_size && element_size <= MAX_SHUFFLED_BYTES ? element_size : 1;
    struct pipeline pipeline = pipeline_for(shuffled, element_size == 0);
    size_t start = frames->size;
    buffer_extend(frames, sizeof(struct frame_head));
    uint32_t mask = codec_encode(codec, &pipeline, contents, frames);
    const struct frame_head head = {
        .hash = htole64(bytes_hash(contents)),
        .size = htole64(contents.size),
        .stored_size = htole64(frames->size - start - sizeof head),
        .element_size = htole32((uint32_t)shuffled),
        .filter_mask = htole32(mask),
    };
    memcpy(frames->data + start, &head, sizeof head);
    buffer_append(frames, &(uint64_t){0}, -frames->size % WORD);
}

void annex_reader_close(struct annex_reader *reader)
{
    close_descriptor(&reader->fd);
    codec_free(&reader->codec);
    buffer_free(&reader->stored);
}

static bool is_sound(bool condition)
{
    errno = EBADMSG;
    return condition;
}

static bool read_within(const struct annex_reader *reader, void *data, uint64_t size,
                        uint64_t position)
{
    return is_sound(saturating_add(position, size) <= reader->annex.size) &&
           read_at(reader->fd, data, size, reader->annex.offset + position);
}

bool annex_read_frame(struct annex_reader *reader, uint64_t *position, struct buffer *contents)
{
    struct frame_head head;
    if (!read_within(reader, &head, sizeof head, *position))
        return false;
    uint64_t size = le64toh(head.size), stored_size = le64toh(head.stored_size);
    uint32_t element_size = le32toh(head.element_size);
    if (!is_sound(stored_size <= reader->annex.size && size &&
                  size / MAX_DEFLATE_RATIO <= stored_size && element_size &&
                  element_size <= MAX_SHUFFLED_BYTES))
        return false;
    if (!read_within(reader, buffer_resize(&reader->stored, stored_size), stored_size,
                     *position + sizeof head))
        return false;
    *position += sizeof head + round_up(stored_size, WORD);

    struct pipeline pipeline = pipeline_for(element_size, true);
    bool is_decoded =
        codec_decode(&reader->codec, &pipeline, le32toh(head.filter_mask),
                     buffer_bytes(&reader->stored), buffer_resize(contents, size), size);
    return is_sound(is_decoded && bytes_hash(buffer_bytes(contents)) == le64toh(head.hash));
}

static bool sum_share(const char *path, const struct annex *annex, int copy_fd,
                      uint64_t copy_offset, uint64_t *sum)
{
    uint64_t position = (uint64_t)comm_rank() * STRIDE_BYTES;
    if (position >= annex->size)
        return true;
    AUTO_CLOSE int fd = open_fresh(path, O_RDONLY | O_NONBLOCK);
    AUTO_BUFFER struct buffer bytes = {0};
    for (; fd >= 0 && position < annex->size; position += (uint64_t)comm_size() * STRIDE_BYTES) {
        size_t size = min_u64(STRIDE_BYTES, annex->size - position);
        if (!read_at(fd, buffer_resize(&bytes, size), size, annex->offset + position))
            return false;
        if (copy_fd >= 0 && !write_at(copy_fd, bytes.data, size, copy_offset + position))
            return false;
        *sum += annex_checksum(buffer_bytes(&bytes), position);
    }
    return fd >= 0;
}

bool annex_check(const char *path, const struct annex *annex, int copy_fd, uint64_t copy_offset,
                 struct error *error)
{
    uint64_t sum = 0;
    bool ok = sum_share(path, annex, copy_fd, copy_offset, &sum) ||
              fail(error, "%s", errno == ENODATA ? "it is truncated" : strerror(errno));
    if (!comm_all_ok(ok, error))
        return false;
    comm_allreduce_sum(&sum, 1);
    return sum == annex->checksum || fail(error, "it does not match its checksum");
}
