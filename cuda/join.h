/* The hash join: a table from keys to their row numbers, and look-ups in it. */
#ifndef H5CONCAT_CUDA_JOIN_H
#define H5CONCAT_CUDA_JOIN_H

#include "executor.h"

/* Probes pass through an executor's own memory in batches of this many words. */
#define JOIN_BATCH_WORDS ((uint64_t)1 << 22)

/* Starts as {.executor = ...}. Its memory serves one table after another. */
struct join {
    struct join_executor *executor;
    struct join_work work;
    struct join_area {
        uint64_t *words;
        uint64_t capacity;
    } build_keys, slots, probe_keys, matches;
};

/*
 * Replaces the table. `keys` holds `width` words a row and must outlive the probes. `repeat`
 * becomes the first row whose key an earlier row has, or JOIN_NO_ROW.
 */
bool join_build(struct join *join, const uint64_t *keys, uint64_t rows, uint64_t width,
                uint64_t *repeat);

/* Gives each key the first row of the table that has it, or JOIN_NO_ROW. */
bool join_probe(struct join *join, const uint64_t *keys, uint64_t rows, uint64_t *matches);

void join_free(struct join *join);

#endif
