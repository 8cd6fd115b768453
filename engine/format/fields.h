/* What the structures of HDF5's format are made of: little-endian numbers, and a checksum. */
#pragma once

#include "util/arith.h"
#include "util/varint.h"

enum {
    CHECKSUM_BYTES = 4,
    BLOCK_HEAD_BYTES = 6,

    /* In the earliest format: of a B-tree's node, a local heap, and a group's entry. */
    NODE_HEAD_BYTES = 24,
    HEAP_HEAD_BYTES = 32,
    END_OF_FREE_LIST = 1,
    SYMBOL_BYTES = 40,
};

static inline void store_field(unsigned char *at, size_t size, uint64_t number)
{
    number = htole64(number);
    memcpy(at, &number, size);
}

static inline void put_field(struct buffer *buffer, size_t size, uint64_t number)
{
    store_field(buffer_extend(buffer, size), size, number);
}

static inline void put_zeros(struct buffer *buffer, size_t count)
{
    memset(buffer_extend(buffer, count), 0, count);
}

/* A signature, the version 0, and a type. Returns where the block starts. */
size_t put_block_head(struct buffer *to, const char signature[static 4], unsigned type);

/* Empty, and the decoder broken, if it has not so many. */
static inline struct bytes take_bytes(struct decoder *decoder, uint64_t size)
{
    struct bytes front = bytes_of(decoder->rest.data, size);
    if (size > decoder->rest.size || !front.data) {
        decoder_require(decoder, size == 0 && !decoder->is_broken);
        return (struct bytes){0};
    }
    decoder->rest = bytes_of(front.data + size, decoder->rest.size - size);
    return front;
}

static inline uint64_t take_field(struct decoder *decoder, size_t size)
{
    struct bytes field = take_bytes(decoder, size);
    return field.size ? little_endian(field.data, size) : 0;
}

/* The fewest bytes that hold this number, which is not 0. */
static inline size_t field_size_for(uint64_t number)
{
    return (size_t)(63 - __builtin_clzll(number)) / 8 + 1;
}

uint32_t metadata_checksum(struct bytes bytes);

/* Appends the checksum of what the buffer has from `start` on. */
void put_checksum(struct buffer *buffer, size_t start);

/* Whether a block ends in the checksum of its other bytes. */
bool checksum_holds(struct bytes block);
