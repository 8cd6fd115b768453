#include "format/messages.h"

#include "format/fields.h"

/* More than any sound header, so that blocks which lead in a circle come to an end. */
#define MAX_HEADER_BYTES (64 * MIB)

enum {
    MAX_BLOCKS = 1 << 16,
    V1_PREFIX_BYTES = 16,
    V1_ALIGNMENT = 8,
    LONGEST_PREFIX_BYTES = 34,

    SIZE_WIDTH_BITS = 0x03, /* of the flags of a version 2 header */
    HAS_TIMES = 0x20,
    UNKNOWN_FLAGS = 0xc0,
};

/* Enters the first block, and returns where its messages start; 0 if this is no header. */
static size_t read_prefix(struct messages *messages, struct vfd_file *file, haddr_t address)
{
    unsigned char prefix[LONGEST_PREFIX_BYTES];
    if (!file || !vfd_peek(file, address, prefix, sizeof prefix))
        return 0;
    size_t start = V1_PREFIX_BYTES;
    uint64_t size = little_endian(prefix + 8, 4);
    messages->has_checksums = prefix[0] != 1;
    messages->attribute_order = 0;
    if (messages->has_checksums) {
        unsigned flags = prefix[5];
        if (memcmp(prefix, "OHDR\2", 5) != 0 || flags & UNKNOWN_FLAGS)
            return 0;
        size_t at = 6 + (flags & HAS_TIMES ? 16 : 0) + (flags & HEADER_HAS_LIMITS ? 4 : 0);
        size_t width = (size_t)1 << (flags & SIZE_WIDTH_BITS);
        start = at + width;
        size = saturating_add(little_endian(prefix + at, width), CHECKSUM_BYTES);
        messages->attribute_order = flags >> HEADER_ORDER_SHIFT & ANY_ORDER;
    }
    vec_append(&messages->blocks,
               (struct header_block){.address = address, .size = saturating_add(start, size)});
    return start;
}

static bool take_message(struct messages *messages, uint32_t block, struct decoder *decoder)
{
    bool is_v1 = !messages->has_checksums;
    struct message message = {.type = (enum message_type)take_field(decoder, is_v1 ? 2 : 1),
                              .block = block};
    message.size = take_field(decoder, 2);
    message.is_plain =
        !(take_field(decoder, 1) & ~(uint64_t)(MESSAGE_IS_CONSTANT | MESSAGE_IS_NEVER_SHARED));
    if (is_v1)
        take_bytes(decoder, 3);
    if (messages->attribute_order & H5P_CRT_ORDER_TRACKED)
        message.order = (uint32_t)take_field(decoder, 2);
    struct decoder body = {.rest = take_bytes(decoder, message.size)};
    if (decoder->is_broken || (is_v1 && message.size % V1_ALIGNMENT))
        return false;
    message.start = (size_t)(body.rest.data - messages->bytes.data);
    if (message.type == MESSAGE_CONTINUATION) {
        struct header_block next = {.address = take_field(&body, ADDRESS_BYTES)};
        next.size = take_field(&body, ADDRESS_BYTES);
        vec_append(&messages->blocks, next);
    } else if (message.type != MESSAGE_NIL) {
        vec_append(&messages->all, message);
    }
    return !body.is_broken;
}

static bool read_block(struct messages *messages, struct vfd_file *file, uint32_t number,
                       size_t prefix_size)
{
    struct header_block *block = &messages->blocks.at[number];
    block->start = messages->bytes.size;
    if (!block->size || block->size > MAX_HEADER_BYTES - block->start ||
        !vfd_peek_more(file, block->address, block->size, &messages->bytes))
        return false;
    struct decoder decoder = {.rest = bytes_of(messages->bytes.data + block->start, block->size)};
    size_t gap = 0; /* the most that may be left over */
    if (messages->has_checksums) {
        if (!checksum_holds(decoder.rest))
            return false;
        decoder.rest.size -= CHECKSUM_BYTES;
        gap = messages->attribute_order & H5P_CRT_ORDER_TRACKED ? 5 : 3;
        if (number && !bytes_equal(take_bytes(&decoder, 4), bytes_of("OCHK", 4)))
            return false;
    }
    take_bytes(&decoder, number ? 0 : prefix_size);
    while (decoder.rest.size > gap) {
        if (!take_message(messages, number, &decoder))
            return false;
    }
    return !decoder.is_broken;
}

bool messages_read(struct messages *messages, struct vfd_file *file, haddr_t address)
{
    messages->bytes.size = messages->blocks.count = messages->all.count = 0;
    size_t prefix_size = read_prefix(messages, file, address);
    bool ok = prefix_size > 0;
    for (uint32_t number = 0; ok && number < messages->blocks.count; number++)
        ok = number < MAX_BLOCKS && read_block(messages, file, number, prefix_size);
    messages->all.count = ok ? messages->all.count : 0;
    return ok;
}

void messages_free(struct messages *messages)
{
    buffer_free(&messages->bytes);
    free(messages->blocks.at);
    free(messages->all.at);
}

const struct message *messages_find(const struct messages *messages, enum message_type type)
{
    vec_each (message, &messages->all) {
        if (message->type == type)
            return message;
    }
    return NULL;
}

struct bytes messages_reseal(struct messages *messages, const struct message *message)
{
    const struct header_block *block = &messages->blocks.at[message->block];
    unsigned char *start = messages->bytes.data + block->start;
    size_t covered = block->size - CHECKSUM_BYTES;
    if (messages->has_checksums)
        store_field(start + covered, CHECKSUM_BYTES, metadata_checksum(bytes_of(start, covered)));
    return bytes_of(start, block->size);
}
