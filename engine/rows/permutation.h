/*
 * A pseudo-random order of any number of rows, computed for one row at a time, so that it takes no
 * memory and all ranks agree on it. The same seed must give the same order in every release.
 */
#pragma once

#include "rows/runs.h"
#include "util/arith.h"

enum {
    PERMUTATION_ROUNDS = 8
};

/* All zeros leaves every row in its place. */
struct permutation {
    uint64_t size;
    unsigned low_bits;
    uint64_t low_mask, high_mask;
    uint64_t keys[PERMUTATION_ROUNDS];
};

struct permutation permutation_of(uint64_t size, uint64_t seed);
uint64_t permute(const struct permutation *permutation, uint64_t row);
uint64_t unpermute(const struct permutation *permutation, uint64_t row);

/* The same for the keys of runs, under a permutation that is not all zeros. */
void permute_runs(const struct permutation *permutation, run_list *runs);
