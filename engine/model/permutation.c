#include "model/permutation.h"

#include "base/number.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum {
    MIN_BITS = 8, /* a network on fewer favours some orders */
    BATCH_ROWS = 512,
};

struct permutation permutation_of(uint64_t size, uint64_t seed)
{
    unsigned bits = MIN_BITS;
    while (bits < 64 && size > UINT64_C(1) << bits)
        bits++;
    struct permutation permutation = {size, bits / 2, (UINT64_C(1) << bits / 2) - 1,
                                      .high_mask = (UINT64_C(1) << (bits - bits / 2)) - 1};
    for (unsigned round = 0; round < PERMUTATION_ROUNDS; round++)
        permutation.keys[round] = scramble(scramble(seed) + (round + 1) * GOLDEN_RATIO) | 1;
    return permutation;
}

static inline uint64_t noise(uint64_t half, uint64_t key)
{
    uint64_t word = (half + key) * GOLDEN_RATIO;
    return ((word ^ (word >> 32)) * key) >> 32;
}

/* A Feistel network permutes a power of two. Applied until a row is in range, it permutes fewer. */
static inline uint64_t encipher(const struct permutation *permutation, uint64_t row)
{
    uint64_t high = row >> permutation->low_bits, low = row & permutation->low_mask;
#pragma GCC unroll 4
    for (unsigned round = 0; round < PERMUTATION_ROUNDS; round += 2) {
        high ^= noise(low, permutation->keys[round]) & permutation->high_mask;
        low ^= noise(high, permutation->keys[round + 1]) & permutation->low_mask;
    }
    return high << permutation->low_bits | low;
}

uint64_t permute(const struct permutation *permutation, uint64_t row)
{
    if (permutation->size == 0)
        return row;
    do
        row = encipher(permutation, row);
    while (row >= permutation->size);
    return row;
}

/* Without a branch on each result, the processor works on several rows at once. */
void permute_runs(const struct permutation *permutation, run_list *runs)
{
    const struct permutation copy = *permutation;
    for (size_t first = 0; first < runs->count; first += BATCH_ROWS) {
        struct run *open[BATCH_ROWS];
        size_t count = min_u64(BATCH_ROWS, runs->count - first);
        for (size_t i = 0; i < count; i++)
            open[i] = &runs->at[first + i];
        for (size_t left = 0; count; count = left, left = 0) {
            for (size_t i = 0; i < count; i++)
                open[i]->key = (int64_t)encipher(&copy, (uint64_t)open[i]->key);
            for (size_t i = 0; i < count; i++) {
                open[left] = open[i];
                left += (uint64_t)open[i]->key >= copy.size;
            }
        }
    }
}
