/*
 * The framing that the filters LZ4 and bitshuffle share. A chunk starts with its decoded size in 8
 * bytes and that of a block in 4. Each block then has its stored size in 4. All are big-endian.
 */
#pragma once

#include "util/arith.h"
#include "util/buffer.h"

enum {
    FRAME_HEAD_BYTES = 12,
    BLOCK_HEAD_BYTES = 4,
};

struct frame {
    uint64_t size, block_size;
};

static inline void frame_write(unsigned char *to, struct frame frame)
{
    store_big_endian(to, 8, frame.size);
    store_big_endian(to + 8, 4, frame.block_size);
}

/* Both consume from `rest`, and are false if it ends too soon. */
static inline bool frame_take(struct bytes *rest, struct frame *frame)
{
    if (rest->size < FRAME_HEAD_BYTES)
        return false;
    *frame = (struct frame){.size = big_endian(rest->data, 8),
                            .block_size = big_endian(rest->data + 8, 4)};
    *rest = bytes_of(rest->data + FRAME_HEAD_BYTES, rest->size - FRAME_HEAD_BYTES);
    return true;
}

static inline bool block_take(struct bytes *rest, struct bytes *block)
{
    if (rest->size < BLOCK_HEAD_BYTES)
        return false;
    *block = bytes_of(rest->data + BLOCK_HEAD_BYTES, big_endian(rest->data, BLOCK_HEAD_BYTES));
    if (block->size > rest->size - BLOCK_HEAD_BYTES)
        return false;
    *rest = bytes_of(block->data + block->size, rest->size - BLOCK_HEAD_BYTES - block->size);
    return true;
}

/* A block of liblz4, as a filter_function gives it. */
size_t lz4_encode_block(struct bytes from, unsigned char *to, size_t room);
size_t lz4_decode_block(struct bytes from, unsigned char *to, size_t room);
