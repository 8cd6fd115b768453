/*
 * The pairs of one group of points that this rank has found, by part. A pair is one word, the box
 * above the point's row in its part, so that pairs sort as the output has them.
 */
#pragma once

#include "rows/spill.h"

struct part_pairs {
    uint64_t lists;           /* in the spill store, each small enough for memory */
    uint64_t count, checksum; /* of all ranks, once the search has ended */
};

struct pair_store {
    struct spill_store spill;
    unsigned row_bits;
    uint64_t list_pairs;
    struct part_pairs *parts;
    uint32_t part_count;
};

/* False if a box and a row do not fit one word. */
bool pair_store_open(struct pair_store *store, uint64_t boxes, uint64_t rows, uint32_t part_count,
                     const char *scratch, uint64_t most_bytes);
void pair_store_close(struct pair_store *store);

bool pair_store_add(struct pair_store *store, uint32_t part, const uint64_t *pairs, size_t count,
                    struct error *error);

/* Collective. */
void pair_store_add_up(struct pair_store *store);

/* The number of a list in the spill store. Those of pair_sort.h have the top bit. */
static inline uint64_t pair_store_list(uint32_t part, uint64_t index)
{
    return (uint64_t)part << 32 | index;
}
