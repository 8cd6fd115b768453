/* Rectangular regions of an N-dimensional array, and copying between arrays that hold them. */
#pragma once

#include <hdf5.h>

#include "util/buffer.h"
#include "util/memory.h"

enum {
    MAX_RANK = H5S_MAX_RANK
};

struct box {
    int rank;
    hsize_t start[MAX_RANK], count[MAX_RANK];
};

/* The number of elements, saturating. A rank of -1 is HDF5's null dataspace, which has none. */
uint64_t shape_volume(int rank, const hsize_t *count);

/* "(3, 4)", for the caller to free. */
char *shape_text(int rank, const hsize_t *count);

/* `start` may be NULL, for zeros. */
void box_set(struct box *box, int rank, const hsize_t *start, const hsize_t *count);
uint64_t box_volume(const struct box *box);
bool box_equal(const struct box *a, const struct box *b);

/* False if they share nothing. `both` may be one of the two. */
bool box_intersect(const struct box *a, const struct box *b, struct box *both);

/* The row-major position in `outer` of the element at `at`. */
uint64_t box_index(const struct box *outer, const hsize_t *at);

/* Whether `inner` is one unbroken range of an array that holds `outer`. */
bool box_is_contiguous(const struct box *inner, const struct box *outer);

/*
 * Goes through `inner` as it lies in an array that holds `outer`: in rows of `count` runs of
 * `length` neighbours, which start `stride` apart. `position` is that of the row's first element.
 */
struct box_rows {
    uint64_t position, count, length, stride;

    const struct box *inner, *outer;
    int axis; /* along which a row's runs follow each other; -1 for a single run */
    hsize_t at[MAX_RANK];
};

/* The box must not be empty. The second is false after the last row. */
void box_rows_start(struct box_rows *rows, const struct box *inner, const struct box *outer);
bool box_rows_next(struct box_rows *rows);

/* Copies what the two boxes share, from the array that holds one to that of the other. */
void box_copy(void *to, const struct box *to_box, const void *from, const struct box *from_box,
              size_t element_size);

/* The cells of a regular grid that a box touches, in row-major order. */
struct grid {
    const hsize_t *cell;
    struct box span; /* in cells */
};

/* Returns the number of cells. `cell`, their shape, must outlive the grid. */
uint64_t grid_over(struct grid *grid, const struct box *box, const hsize_t *cell);
void grid_cell(const struct grid *grid, uint64_t index, struct box *cell);

/* Where some chunks start, each along all its axes in turn. */
typedef VEC(hsize_t) chunk_starts;

/* Shrinks `shape`, leading axes first, until it holds no more than `most` elements. */
void shape_limit(int rank, hsize_t *shape, uint64_t most);

void put_box(struct buffer *buffer, const struct box *box);
void get_box(struct bytes *rest, struct box *box);
