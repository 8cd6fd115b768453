#include "hdf5/object_header.h"

#include <string.h>

#include "util/arith.h"

/* From the HDF5 file format specification, IV.A. */
enum {
    V1_PREFIX_BYTES = 16,
    V1_MESSAGE_HEAD_BYTES = 8,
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
    bool is_v1; /* version 1 has no checksum */
    uint64_t start, end, head_bytes;
};

static bool read_frame(const unsigned char *prefix, struct frame *frame)
{
    if (prefix[0] == 1) {
        *frame = (struct frame){.is_v1 = true,
                                .start = V1_PREFIX_BYTES,
                                .end = V1_PREFIX_BYTES + little_endian(prefix + 8, 4),
                                .head_bytes = V1_MESSAGE_HEAD_BYTES};
        return true;
    }
    unsigned flags = prefix[5];
    size_t at = 6 + (flags & HAS_TIMES ? 16 : 0) + (flags & HAS_ATTRIBUTE_LIMITS ? 4 : 0);
    size_t width = (size_t)1 << (flags & SIZE_WIDTH_BITS);
    *frame = (struct frame){.start = at + width,
                            .end = saturating_add(at + width, little_endian(prefix + at, width)),
                            .head_bytes = flags & HAS_CREATION_ORDER ? 6 : 4};
    return memcmp(prefix, "OHDR\2", 5) == 0;
}

/* Whether a message means the same in any file: it points to nothing but the dataset's values. */
static bool is_self_contained(uint64_t type, const unsigned char *body, uint64_t size)
{
    if (type == LAYOUT)
        return size >= 2 && body[0] >= 3 && body[1] != H5D_VIRTUAL;
    return type == NIL || type == DATASPACE || type == DATATYPE || type == OLD_FILL_VALUE ||
           type == FILL_VALUE || type == FILTERS || type == MODIFICATION_TIME;
}

/* A layout starts with its version and its class. Returns its address field, if that was read. */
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

/* Parses the first `size` bytes. True if they are the whole header, and it is self-contained. */
static bool read_messages(struct object_header *header, const struct frame *frame, uint64_t size)
{
    size_t type_bytes = frame->is_v1 ? 2 : 1;
    bool can_be_key = true, has_layout = false;
    for (uint64_t at = frame->start; at + frame->head_bytes <= size;) {
        unsigned char *head = header->cache_key + at, *body = head + frame->head_bytes;
        uint64_t type = little_endian(head, type_bytes);
        uint64_t length = little_endian(head + type_bytes, 2);
        at += frame->head_bytes + length;
        if (at > size)
            return false;
        bool is_shared = head[type_bytes + 2] & MESSAGE_IS_SHARED;
        can_be_key &= !is_shared && is_self_contained(type, body, length);
        if (type != LAYOUT || has_layout) /* HDF5 too uses only the first */
            continue;
        has_layout = true;
        unsigned char *address = is_shared ? NULL : read_layout(header, body, length);
        /* In version 2 the address stays, or a damaged one would escape HDF5's checksum test. */
        if (address && frame->is_v1)
            memset(address, 0, ADDRESS_BYTES);
    }
    return can_be_key && size == frame->end;
}

void object_header_read(struct vfd_file *file, haddr_t address, struct object_header *header)
{
    struct frame frame;
    header->chunk_btree = header->values = HADDR_UNDEF;
    header->values_size = header->cache_key_size = 0;
    if (!file || !vfd_peek(file, address, header->cache_key, LONGEST_PREFIX_BYTES))
        return;
    if (!read_frame(header->cache_key, &frame))
        return;
    size_t size = min_u64(frame.end, MAX_HEADER_BYTES - CHECKSUM_BYTES);
    size_t with_checksum = size + (frame.is_v1 ? 0 : CHECKSUM_BYTES);
    if (!vfd_peek(file, address, header->cache_key, with_checksum))
        return;
    if (read_messages(header, &frame, size))
        header->cache_key_size = with_checksum;
}
