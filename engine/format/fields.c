#include "format/fields.h"

#include "util/memory.h"

size_t put_block_head(struct buffer *to, const char signature[static 4], unsigned type)
{
    buffer_append(to, signature, 4);
    put_field(to, 1, 0);
    put_field(to, 1, type);
    return to->size - BLOCK_HEAD_BYTES;
}

static uint32_t rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

/* The format prescribes Bob Jenkins's lookup3, with the seed 0. */
uint32_t metadata_checksum(struct bytes bytes)
{
    static const unsigned mixing[] = {4, 6, 8, 16, 19, 4}, closing[] = {14, 11, 25, 16, 4, 14, 24};
    uint32_t seed = 0xdeadbeef + (uint32_t)bytes.size, state[] = {seed, seed, seed};
    if (!bytes.size)
        return seed;
    for (; bytes.size > sizeof state; bytes.data += sizeof state, bytes.size -= sizeof state) {
        for (size_t i = 0; i < 3; i++)
            state[i] += (uint32_t)little_endian(bytes.data + 4 * i, 4);
#pragma GCC unroll 6
        for (size_t i = 0; i < COUNT_OF(mixing); i++) {
            uint32_t *before = &state[(i + 2) % 3];
            state[i % 3] = (state[i % 3] - *before) ^ rotate(*before, mixing[i]);
            *before += state[(i + 1) % 3];
        }
    }
    unsigned char last[sizeof state] = {0};
    memcpy(last, bytes.data, bytes.size);
    for (size_t i = 0; i < 3; i++)
        state[i] += (uint32_t)little_endian(last + 4 * i, 4);
#pragma GCC unroll 7
    for (size_t i = 0; i < COUNT_OF(closing); i++) {
        uint32_t before = state[(i + 1) % 3];
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ before) - rotate(before, closing[i]);
    }
    return state[2];
}

void put_checksum(struct buffer *buffer, size_t start)
{
    uint32_t sum = metadata_checksum(bytes_of(buffer->data + start, buffer->size - start));
    put_field(buffer, CHECKSUM_BYTES, sum);
}

bool checksum_holds(struct bytes block)
{
    size_t size = block.size - CHECKSUM_BYTES;
    return block.size >= CHECKSUM_BYTES && metadata_checksum(bytes_of(block.data, size)) ==
                                               little_endian(block.data + size, CHECKSUM_BYTES);
}
