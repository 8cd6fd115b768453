#include "rows/permutation.h"

#include "util/arith.h"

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
    struct permutation permutation = {.size = size,
                                      .low_bits = bits / 2,
                                      .low_mask = (UINT64_C(1) << bits / 2) - 1,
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

/*
 * A Feistel network permutes a power of two. Applied until a row is in range, it permutes fewer.
 * Taking many rows through each round in turn lets the processor work on several at once.
 */
static inline void encipher(const struct permutation *permutation, uint64_t *rows, size_t count)
{
    uint64_t highs[BATCH_ROWS], *lows = rows;
    uint64_t low_mask = permutation->low_mask, high_mask = permutation->high_mask;
    for (size_t i = 0; i < count; i++) {
        highs[i] = rows[i] >> permutation->low_bits;
        lows[i] &= low_mask;
    }
    for (unsigned round = 0; round < PERMUTATION_ROUNDS; round += 2) {
        uint64_t high_key = permutation->keys[round], low_key = permutation->keys[round + 1];
        for (size_t i = 0; i < count; i++) {
            highs[i] ^= noise(lows[i], high_key) & high_mask;
            lows[i] ^= noise(highs[i], low_key) & low_mask;
        }
    }
    for (size_t i = 0; i < count; i++)
        rows[i] |= highs[i] << permutation->low_bits;
}

static uint64_t decipher(const struct permutation *permutation, uint64_t row)
{
    uint64_t high = row >> permutation->low_bits, low = row & permutation->low_mask;
    for (unsigned round = PERMUTATION_ROUNDS; round > 0; round -= 2) {
        low ^= noise(high, permutation->keys[round - 1]) & permutation->low_mask;
        high ^= noise(low, permutation->keys[round - 2]) & permutation->high_mask;
    }
    return low | high << permutation->low_bits;
}

uint64_t unpermute(const struct permutation *permutation, uint64_t row)
{
    if (permutation->size == 0)
        return row;
    do
        row = decipher(permutation, row);
    while (row >= permutation->size);
    return row;
}

uint64_t permute(const struct permutation *permutation, uint64_t row)
{
    if (permutation->size == 0)
        return row;
    do
        encipher(permutation, &row, 1);
    while (row >= permutation->size);
    return row;
}

void permute_runs(const struct permutation *permutation, run_list *runs)
{
    for (size_t first = 0; first < runs->count; first += BATCH_ROWS) {
        struct run *open[BATCH_ROWS];
        uint64_t rows[BATCH_ROWS];
        size_t count = min_u64(BATCH_ROWS, runs->count - first);
        for (size_t i = 0; i < count; i++) {
            open[i] = &runs->at[first + i];
            rows[i] = (uint64_t)open[i]->key;
        }
        for (size_t left = 0; count; count = left, left = 0) {
            encipher(permutation, rows, count);
            for (size_t i = 0; i < count; i++) {
                open[i]->key = (int64_t)rows[i];
                open[left] = open[i];
                rows[left] = rows[i];
                left += rows[i] >= permutation->size;
            }
        }
    }
}
