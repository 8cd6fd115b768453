/* The join: a table from keys or times to row numbers, look-ups in it, and counts of the results.
 */
#ifndef H5CONCAT_CUDA_JOIN_H
#define H5CONCAT_CUDA_JOIN_H

#include "executor.h"

/* Probes pass through an executor's own memory in batches of this many words. */
#define JOIN_BATCH_WORDS ((uint64_t)1 << 20)

struct join_area {
    uint64_t *words;
    uint64_t capacity;
};

/* Starts as {.executor = ...}. Its memory serves one table after another. */
struct join {
    struct join_executor *executor;
    uint64_t batch_words; /* 0 for JOIN_BATCH_WORDS */
    struct join_work work;
    struct join_area build_keys, slots, counts, tiles, pairs;
    struct join_batch {
        struct join_area pinned, device; /* keys, followed by their matches */
    } batches[JOIN_STREAMS];
};

/*
 * Replaces the table, by the kind that suits the keys. `keys` holds `width` words a row and must
 * outlive the probes. `repeat` becomes the first row whose key an earlier row has, or JOIN_NO_ROW.
 */
bool join_build(struct join *join, const uint64_t *keys, uint64_t rows, uint64_t width,
                uint64_t *repeat);

/*
 * Puts windows in order and leaves out the empty ones. Returns the place of one that overlaps the
 * one before it, or 0.
 */
uint64_t join_sort_windows(struct join_window *windows, uint64_t *count);

/* Replaces the table by one of sorted windows [start, end), which must outlive the probes. */
bool join_build_windows(struct join *join, const struct join_window *windows, uint64_t count);

/* Gives each key the first row that has it, or each time its window's row; else JOIN_NO_ROW. */
bool join_probe(struct join *join, const uint64_t *keys, uint64_t rows, uint64_t *matches);

/*
 * Writes each distinct value and how often it occurs, in the order in which they first do. `pairs`
 * has room for two words a row. It replaces the table.
 */
bool join_count(struct join *join, const uint64_t *values, uint64_t rows, uint64_t *pairs,
                uint64_t *pair_count);

void join_free(struct join *join);

#endif
