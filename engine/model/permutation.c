#include "model/permutation.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum {
    MIN_BITS = 8 /* a network on fewer favours some orders */
};

struct permutation permutation_of(uint64_t size, uint64_t seed)
{
    unsigned bits = MIN_BITS;
    while (bits < 64 && size > UINT64_C(1) << bits)
        bits++;
    struct permutation permutation = {size, bits / 2, .high_bits = bits - bits / 2};
    for (unsigned round = 0; round < PERMUTATION_ROUNDS; round++)
        permutation.keys[round] = scramble(scramble(seed) + (round + 1) * GOLDEN_RATIO);
    return permutation;
}

static inline uint64_t noise(uint64_t half, uint64_t key, unsigned bits)
{
    uint64_t word = (half + key) * GOLDEN_RATIO;
    return ((word ^ (word >> 32)) * key) >> (64 - bits);
}

/* A Feistel network permutes a power of two. Applied until the row is in range, it permutes less.
 */
uint64_t permute(const struct permutation *permutation, uint64_t row)
{
    unsigned low_bits = permutation->low_bits, high_bits = permutation->high_bits;
    if (permutation->size == 0)
        return row;
    do {
        uint64_t high = row >> low_bits, low = row - (high << low_bits);
        for (unsigned round = 0; round < PERMUTATION_ROUNDS; round += 2) {
            high ^= noise(low, permutation->keys[round] | 1, high_bits);
            low ^= noise(high, permutation->keys[round + 1] | 1, low_bits);
        }
        row = high << low_bits | low;
    } while (row >= permutation->size);
    return row;
}
