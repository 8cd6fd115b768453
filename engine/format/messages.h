/* The messages of an object header, from all its blocks. See the format's specification, IV.A. */
#pragma once

#include "hdf5/vfd.h"
#include "util/buffer.h"
#include "util/memory.h"

enum message_type {
    MESSAGE_NIL = 0x00,
    MESSAGE_DATASPACE = 0x01,
    MESSAGE_LINK_INFO = 0x02,
    MESSAGE_DATATYPE = 0x03,
    MESSAGE_OLD_FILL_VALUE = 0x04,
    MESSAGE_FILL_VALUE = 0x05,
    MESSAGE_LINK = 0x06,
    MESSAGE_LAYOUT = 0x08,
    MESSAGE_GROUP_INFO = 0x0a,
    MESSAGE_FILTERS = 0x0b,
    MESSAGE_ATTRIBUTE = 0x0c,
    MESSAGE_CONTINUATION = 0x10,
    MESSAGE_SYMBOL_TABLE = 0x11,
    MESSAGE_MODIFICATION_TIME = 0x12,
    MESSAGE_ATTRIBUTE_INFO = 0x15,
    MESSAGE_REFERENCE_COUNT = 0x16,
};

/* Flags and numbers within them. Those for an order of creation are H5P_CRT_ORDER_* themselves. */
enum {
    HEADER_ORDER_SHIFT = 2,
    HEADER_HAS_LIMITS = 0x10,

    MESSAGE_IS_CONSTANT = 0x01,
    MESSAGE_IS_NEVER_SHARED = 0x04,

    SPACE_HAS_MAX_DIMS = 1,
    SPACE_SCALAR = 0,
    SPACE_SIMPLE = 1,
    SPACE_NULL = 2,

    LINK_HAS_ORDER = 0x04,
    LINK_HAS_TYPE = 0x08,
    LINK_HAS_CHARSET = 0x10,
};
#define ANY_ORDER (H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED)

struct message {
    enum message_type type;
    bool is_plain;  /* its flags ask nothing of a reader, and it is not kept elsewhere */
    uint32_t order; /* of creation, where the header tracks that */
    uint32_t block;
    size_t start, size; /* of its body, in the header's bytes */
};

struct header_block {
    haddr_t address;
    uint64_t size;
    size_t start; /* in the header's bytes */
};

/* Starts as zeros, and can be used again. */
struct messages {
    struct buffer bytes;
    VEC(struct header_block) blocks;
    VEC(struct message) all;
    bool has_checksums;
    uint32_t attribute_order; /* H5P_CRT_ORDER_* */
};

/* False, with no messages, if the header is damaged or of an unknown version. `file` may be NULL.
 */
bool messages_read(struct messages *messages, struct vfd_file *file, haddr_t address);
void messages_free(struct messages *messages);

/* The first of a type, which is the one that HDF5 uses; or NULL. */
const struct message *messages_find(const struct messages *messages, enum message_type type);

static inline struct bytes message_body(const struct messages *messages,
                                        const struct message *message)
{
    return bytes_of(messages->bytes.data + message->start, message->size);
}

/* After a message's body was changed: renews the checksum of its block, and returns that block. */
struct bytes messages_reseal(struct messages *messages, const struct message *message);
