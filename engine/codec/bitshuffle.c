/*
 * The bitshuffle filter, which no distribution has as a C library. It cuts a chunk into blocks of a
 * multiple of 8 elements, and writes each block bit by bit: the lowest bit of every first byte,
 * then the next, up to the highest of every last byte. Up to 7 elements are left over, and follow
 * as they are. With LZ4 or zstd, each block is then compressed and framed.
 */
#include "codec/blocks.h"
#include "codec/byte_shuffle.h"
#include "codec/filter_class.h"
#include "util/memory.h"

enum {
    NO_COMPRESSOR = 0,
    WITH_LZ4 = 2,
    WITH_ZSTD = 3,
};

enum {
    GROUP = 8, /* elements whose bits fill a byte */
    DEFAULT_BLOCK_BYTES = 8192,
    MIN_DEFAULT_BLOCK = 128,
    MAJOR_VERSION = 0,
    MINOR_VERSION = 4,
};

struct bitshuffle_state {
    struct buffer planes, bits;
    void *zstd;
};

static struct bitshuffle_state *state_of(struct filter_call *call)
{
    if (!*call->state)
        *call->state = xcalloc(1, sizeof(struct bitshuffle_state));
    return *call->state;
}

static void free_state(void *own)
{
    struct bitshuffle_state *state = own;
    buffer_free(&state->planes);
    buffer_free(&state->bits);
    if (state->zstd)
        zstd_filter.free_state(state->zstd);
    free(state);
}

static inline uint64_t exchange_bits(uint64_t word, uint64_t mask, int distance)
{
    uint64_t differing = (word ^ word >> distance) & mask;
    return word ^ differing ^ differing << distance;
}

/* Takes each 8 bytes for a square of bits, and mirrors it in its diagonal: by ones, twos and fours.
 */
static void transpose_squares(unsigned char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += GROUP) {
        uint64_t square = little_endian(bytes + at, GROUP);
        square = exchange_bits(square, UINT64_C(0x00aa00aa00aa00aa), 7);
        square = exchange_bits(square, UINT64_C(0x0000cccc0000cccc), 14);
        square = htole64(exchange_bits(square, UINT64_C(0x00000000f0f0f0f0), 28));
        memcpy(bytes + at, &square, GROUP);
    }
}

static void shuffle_bits(struct filter_call *call, struct bytes block, unsigned char *to)
{
    size_t count = block.size / call->step->element_size;
    unsigned char *planes = buffer_resize(&state_of(call)->planes, block.size);
    byte_shuffle(planes, block.data, count, call->step->element_size);
    transpose_squares(planes, block.size);
    for (size_t at = 0; at < block.size; at += count)
        byte_shuffle(to + at, planes + at, count / GROUP, GROUP);
}

static void unshuffle_bits(struct filter_call *call, struct bytes block, unsigned char *to)
{
    size_t count = block.size / call->step->element_size;
    unsigned char *planes = buffer_resize(&state_of(call)->planes, block.size);
    for (size_t at = 0; at < block.size; at += count)
        byte_unshuffle(planes + at, block.data + at, count / GROUP, GROUP);
    transpose_squares(planes, block.size);
    byte_unshuffle(to, planes, count, call->step->element_size);
}

static uint64_t block_bytes(const struct pipeline_step *step)
{
    uint64_t groups = DEFAULT_BLOCK_BYTES / step->element_size / GROUP;
    uint64_t usual = max_u64(MIN_DEFAULT_BLOCK, groups * GROUP);
    return (step->block ? step->block : usual) * step->element_size;
}

/* The bytes that lie in blocks, or SIZE_MAX if the frame does not suit the elements. */
static size_t blocked_bytes(const struct pipeline_step *step, struct frame frame)
{
    uint64_t group_bytes = (uint64_t)GROUP * step->element_size;
    if (frame.size % step->element_size || !frame.block_size || frame.block_size % group_bytes)
        return SIZE_MAX;
    return frame.size - frame.size % group_bytes;
}

/* Each of these two returns the number of bytes written, as a filter_function does. */
static size_t encode_block(struct filter_call *call, struct bytes block, unsigned char *to,
                           size_t room)
{
    if (call->step->compressor == NO_COMPRESSOR) {
        if (block.size > room)
            return 0;
        shuffle_bits(call, block, to);
        return block.size;
    }
    if (room <= BLOCK_HEAD_BYTES)
        return 0;
    struct bitshuffle_state *state = state_of(call);
    shuffle_bits(call, block, buffer_resize(&state->bits, block.size));
    struct filter_call inner = {.step = call->step, .state = &state->zstd};
    struct bytes bits = buffer_bytes(&state->bits);
    room -= BLOCK_HEAD_BYTES;
    size_t size = call->step->compressor == WITH_LZ4
                      ? lz4_encode_block(bits, to + BLOCK_HEAD_BYTES, room)
                      : zstd_filter.encode(&inner, bits, to + BLOCK_HEAD_BYTES, room);
    store_big_endian(to, BLOCK_HEAD_BYTES, size);
    return size ? BLOCK_HEAD_BYTES + size : 0;
}

static size_t decode_block(struct filter_call *call, struct bytes *rest, unsigned char *to,
                           size_t size)
{
    if (call->step->compressor == NO_COMPRESSOR) {
        unshuffle_bits(call, bytes_of(rest->data, size), to);
        *rest = bytes_of(rest->data + size, rest->size - size);
        return size;
    }
    struct bytes stored;
    if (!block_take(rest, &stored))
        return 0;
    struct bitshuffle_state *state = state_of(call);
    struct filter_call inner = {.step = call->step, .state = &state->zstd};
    unsigned char *bits = buffer_resize(&state->bits, size);
    size_t decoded = call->step->compressor == WITH_LZ4
                         ? lz4_decode_block(stored, bits, size)
                         : zstd_filter.decode(&inner, stored, bits, size);
    if (decoded != size)
        return 0;
    unshuffle_bits(call, bytes_of(bits, size), to);
    return size;
}

static size_t encode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    struct frame frame = {.size = from.size, .block_size = block_bytes(call->step)};
    size_t blocked = blocked_bytes(call->step, frame);
    size_t size = call->step->compressor == NO_COMPRESSOR ? 0 : FRAME_HEAD_BYTES;
    if (blocked == SIZE_MAX || frame.block_size > INT32_MAX || size > room)
        return 0;
    if (size)
        frame_write(to, frame);
    for (size_t done = 0; done < blocked; done += frame.block_size) {
        struct bytes block = bytes_of(from.data + done, min_u64(frame.block_size, blocked - done));
        size_t added = encode_block(call, block, to + size, room - size);
        if (!added)
            return 0;
        size += added;
    }
    size_t left_over = from.size - blocked;
    if (left_over > room - size)
        return 0;
    memcpy(to + size, from.data + blocked, left_over);
    return size + left_over;
}

static size_t decode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    struct frame frame = {.size = from.size, .block_size = block_bytes(call->step)};
    if (call->step->compressor != NO_COMPRESSOR && !frame_take(&from, &frame))
        return 0;
    frame.block_size = frame.block_size ? frame.block_size : block_bytes(call->step);
    size_t blocked = blocked_bytes(call->step, frame);
    if (blocked == SIZE_MAX || frame.size > room)
        return 0;
    for (size_t done = 0; done < blocked; done += frame.block_size) {
        if (!decode_block(call, &from, to + done, min_u64(frame.block_size, blocked - done)))
            return 0;
    }
    if (from.size < frame.size - blocked)
        return 0;
    memcpy(to + blocked, from.data, frame.size - blocked);
    return frame.size;
}

static bool parameters(const struct filter *filter, struct pipeline_step *step)
{
    unsigned compressor = filter_value(filter, 4, NO_COMPRESSOR);
    step->element_size = filter_value(filter, 2, 0);
    step->block = filter_value(filter, 3, 0);
    step->compressor = (uint8_t)compressor;
    step->level = (int32_t)filter_value(filter, 5, 0);
    return step->element_size > 0 &&
           (compressor == NO_COMPRESSOR || compressor == WITH_LZ4 || compressor == WITH_ZSTD);
}

/* LZ4 has no levels here, so a level asks for zstd. */
static size_t declare(const struct pipeline_step *step, size_t chunk_bytes, unsigned *values)
{
    (void)chunk_bytes;
    bool is_zstd = step->compressor == WITH_ZSTD || (step->compressor == WITH_LZ4 && step->level);
    const unsigned own[] = {MAJOR_VERSION,
                            MINOR_VERSION,
                            step->element_size,
                            step->block,
                            is_zstd ? WITH_ZSTD : step->compressor,
                            (unsigned)step->level};
    memcpy(values, own, sizeof own);
    return COUNT_OF(own) - !is_zstd;
}

const struct filter_class bitshuffle_filter = {.id = FILTER_BITSHUFFLE,
                                               .name = "bitshuffle",
                                               .compresses = true,
                                               .defaults.compressor = WITH_LZ4,
                                               .decode = decode,
                                               .encode = encode,
                                               .parameters = parameters,
                                               .declare = declare,
                                               .free_state = free_state};
