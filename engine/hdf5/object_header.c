#include "hdf5/object_header.h"

#include <string.h>

#include "util/arith.h"

/* From the HDF5 file format specification, IV.A. */
enum {
    OLD_PREFIX_BYTES = 16,
    OLD_MESSAGE_HEAD_BYTES = 8,
    LONGEST_PREFIX_BYTES = 34,
    CHECKSUM_BYTES = 4,

    SIZE_WIDTH_BITS = 0x03, /* of the flags of a version 2 header */
    HAS_CREATION_ORDER = 0x04,
    HAS_ATTRIBUTE_LIMITS = 0x10,
    HAS_TIMES = 0x20,

    MESSAGE_IS_SHARED = 0x02,
};

enum message {
    NIL = 0x00,
    DATASPACE = 0x01,
    DATATYPE = 0x03,
    OLD_FILL_VALUE = 0x04,
    FILL_VALUE = 0x05,
    LAYOUT = 0x08,
    FILTERS = 0x0b,
    MODIFICATION_TIME = 0x12,
};

/* Where the messages lie in the first block of a header, and how they are framed. */
struct frame {
    bool is_old; /* version 1, which has no checksum */
    uint64_t start, end, head_bytes;
};

static bool read_frame(const unsigned char *prefix, struct frame *frame)
{
    if (prefix[0] == 1) {
        *frame =
            (struct frame){true, OLD_PREFIX_BYTES, OLD_PREFIX_BYTES + little_endian(prefix + 8, 4),
                           OLD_MESSAGE_HEAD_BYTES};
        return true;
    }
    unsigned flags = prefix[5];
    size_t at = 6 + (flags & HAS_TIMES ? 16 : 0) + (flags & HAS_ATTRIBUTE_LIMITS ? 4 : 0);
    size_t width = (size_t)1 << (flags & SIZE_WIDTH_BITS);
    *frame = (struct frame){false, at + width,
                            saturating_add(at + width, little_endian(prefix + at, width)),
                            flags & HAS_CREATION_ORDER ? 6 : 4};
    return memcmp(prefix, "OHDR\2", 5) == 0;
}

/* Whether it means the same in any file: it points to nothing but the dataset's own values. */
static bool stands_alone(uint64_t type, const unsigned char *body, uint64_t size)
{
    if (type == LAYOUT)
        return size >= 2 && body[0] >= 3 && body[1] != H5D_VIRTUAL;
    return type == NIL || type == DATASPACE || type == DATATYPE || type == OLD_FILL_VALUE ||
           type == FILL_VALUE || type == FILTERS || type == MODIFICATION_TIME;
}

/* A layout starts with its version and its class. Returns where it has an address that we take. */
static unsigned char *read_layout(struct object_header *header, unsigned char *body, uint64_t size)
{
    if (size >= 3 + ADDRESS_BYTES && body[0] == 3 && body[1] == H5D_CHUNKED) {
        header->chunk_btree = little_endian(body + 3, ADDRESS_BYTES);
        return body + 3;
    }
    if (size >= 2 + 2 * ADDRESS_BYTES && (body[0] == 3 || body[0] == 4) &&
        body[1] == H5D_CONTIGUOUS) {
        header->values = little_endian(body + 2, ADDRESS_BYTES);
        header->values_size = little_endian(body + 2 + ADDRESS_BYTES, ADDRESS_BYTES);
        return body + 2;
    }
    return NULL;
}

/* Looks through the first `size` bytes. True if they are all of the header, and stand alone. */
static bool read_messages(struct object_header *header, const struct frame *frame, uint64_t size)
{
    size_t type_bytes = frame->is_old ? 2 : 1;
    bool all_stand_alone = true;
    for (uint64_t at = frame->start; at + frame->head_bytes <= size;) {
        unsigned char *head = header->cache_key + at, *body = head + frame->head_bytes;
        uint64_t type = little_endian(head, type_bytes);
        uint64_t length = little_endian(head + type_bytes, 2);
        at += frame->head_bytes + length;
        if (at > size)
            return false;
        bool is_shared = head[type_bytes + 2] & MESSAGE_IS_SHARED;
        all_stand_alone &= !is_shared && stands_alone(type, body, length);
        unsigned char *address =
            type == LAYOUT && !is_shared ? read_layout(header, body, length) : NULL;
        if (address && frame->is_old) /* what a checksum covers must match as a whole */
            memset(address, 0, ADDRESS_BYTES);
    }
    return all_stand_alone && size == frame->end;
}

void object_header_read(struct vfd_file *file, haddr_t address, struct object_header *header)
{
    struct frame frame;
    header->chunk_btree = header->values = HADDR_UNDEF;
    header->values_size = header->cache_key_size = 0;
    if (!file || !vfd_peek(file, address, header->cache_key, LONGEST_PREFIX_BYTES) ||
        !read_frame(header->cache_key, &frame))
        return;
    size_t size = min_u64(frame.end, MAX_HEADER_BYTES - CHECKSUM_BYTES);
    size_t with_checksum = size + (frame.is_old ? 0 : CHECKSUM_BYTES);
    if (vfd_peek(file, address, header->cache_key, with_checksum) &&
        read_messages(header, &frame, size))
        header->cache_key_size = with_checksum;
}
