/* The join: a table from keys, times or points to rows, look-ups in it, and counts of the results.
 */
#ifndef H5CONCAT_CUDA_JOIN_H
#define H5CONCAT_CUDA_JOIN_H

#include <math.h>
#include <string.h>

#include "executor.h"

/* Probes pass through an executor's own memory in batches of this many words. */
#define JOIN_BATCH_WORDS ((uint64_t)1 << 20)

enum {
    JOIN_MAX_LEVELS = 64,
    JOIN_MAX_BOXES = 1 << 27, /* so that their entries can be counted in 32 bits */
};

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
    struct join_area levels, entries, points, matches;
    struct join_level grids[JOIN_MAX_LEVELS];
    uint64_t entry_count, pair_count;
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

/* The word of a coordinate on an axis of reals. That of NaN is in no box. */
static inline uint64_t join_word_of_real(double real)
{
    uint64_t bits;
    real += 0.0; /* which turns -0.0 into 0.0 */
    memcpy(&bits, &real, sizeof bits);
    return isnan(real) ? 0 : bits ^ ((0 - (bits >> 63)) | UINT64_C(1) << 63);
}

/*
 * Replaces the table by one of boxes, which must outlive the probes, and sets their levels. None
 * may be empty, and those of one row must not overlap. A point is `axes` adjacent words.
 */
bool join_build_boxes(struct join *join, struct join_box *boxes, uint64_t count, uint64_t axes,
                      uint64_t real_axes);

/* Counts the pairs of a box and one of fewer than 2^32 points, which must outlive the next call. */
bool join_count_pairs(struct join *join, const uint64_t *points, uint64_t count,
                      uint64_t *pair_count);

/* Writes the pairs that were counted last, by point: its index << 32 | the box's row. */
bool join_list_pairs(struct join *join, uint64_t *pairs);

/*
 * Gives each key the first row that has it, each time its window's row, or each point that of some
 * box that holds it; else JOIN_NO_ROW.
 */
bool join_probe(struct join *join, const uint64_t *keys, uint64_t rows, uint64_t *matches);

/*
 * Writes each distinct value and how often it occurs, in the order in which they first do. `pairs`
 * has room for two words a row. It replaces the table.
 */
bool join_count(struct join *join, const uint64_t *values, uint64_t rows, uint64_t *pairs,
                uint64_t *pair_count);

void join_free(struct join *join);

#endif
