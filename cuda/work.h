/* What a kernel sees. */
#ifndef H5CONCAT_CUDA_WORK_H
#define H5CONCAT_CUDA_WORK_H

#include <stdbool.h>
#include <stdint.h>

/* An empty slot, and the result of a probe that finds nothing. */
#define JOIN_NO_ROW UINT64_MAX

enum {
    JOIN_MAX_DIGITS = 4,
    JOIN_TILE_ROWS = 128,
    JOIN_MAX_AXES = 3,
    JOIN_TAG_BITS = 10, /* of each axis; no box spans more cells than they count */
};

enum join_kernel {
    JOIN_CLEAR,  /* for each slot */
    JOIN_INSERT, /* for each build row */
    JOIN_BUCKET, /* for each slot of a table of windows */
    JOIN_PROBE,  /* for each probe row */
    JOIN_ZERO,   /* for each build row, as is the next */
    JOIN_COUNT,
    JOIN_SUM,  /* for each tile of build rows */
    JOIN_SCAN, /* once */
    JOIN_FILL, /* for each tile */

    JOIN_BOX_TALLY, /* for each box */
    JOIN_BOX_PLACE, /* for each slot */
    JOIN_BOX_ENTER, /* for each box */
    JOIN_BOX_COUNT, /* for each point */
    JOIN_BOX_SUM,   /* for each tile of points */
    JOIN_BOX_LIST,  /* for each point */
};

enum join_table {
    JOIN_PERFECT, /* a slot for every key that could occur */
    JOIN_OPEN,    /* open addressing with linear probing, at most half full */
    JOIN_WINDOWS, /* a slot for each bucket of time: the first window that ends after its start */
    JOIN_BOXES,   /* a slot for each hash of a cell: where its entries start, and their number */
};

/* A word that takes `count` values, from `least` on, in steps of an odd number << `shift`. */
struct join_digit {
    uint64_t least, count, shift;
    uint64_t inverse; /* of that odd number, modulo 2^64 */
};

struct join_window {
    uint64_t start, end, row;
};

/* Coordinates are words that order as their numbers do. Both ends belong to the box. */
struct join_box {
    uint64_t first[JOIN_MAX_AXES], last[JOIN_MAX_AXES];
    uint32_t row;
    uint32_t level; /* which the join chooses */
};

/* A grid. An axis of reals is cut by its scale, and one of integers by its shift. */
struct join_level {
    double scale[JOIN_MAX_AXES];
    uint64_t shift[JOIN_MAX_AXES];
    uint64_t first_slot, slot_mask; /* slot 0 is in no grid, and stays empty */
    struct join_box reach; /* of all boxes' finite ends; the cells at its edge go on for ever */
    struct join_box hull;  /* of this grid's boxes */
};

/* The pointers are the executor's. A key is `width` adjacent words. */
struct join_work {
    enum join_table table;
    uint64_t rows, width;
    const uint64_t *build_keys;
    const struct join_window *windows; /* by start */
    uint64_t *slots; /* slot_count of them, then the first row that repeats a key */
    uint64_t slot_count;
    struct join_digit digits[JOIN_MAX_DIGITS];
    uint64_t first_time, bucket_shift;

    const struct join_box *boxes;
    const struct join_level *levels;
    uint64_t level_count, real_axes; /* the second has a bit for each */
    uint64_t *entries;               /* a cell's tag, and in the low half a box */

    const uint64_t *probe_keys;
    uint64_t *matches;

    uint64_t *counts; /* by build row; of points, the pairs before each in its tile */
    uint64_t *tiles;  /* for each tile, and then for the end, the pairs before it */
    uint64_t *pairs;
};

#endif
