/*
 * Turns points and boxes into the words that the join compares, with nothing rounded on the way.
 * Each axis has the kind of the points' numbers. A box becomes the first and the last of those
 * numbers that it holds, so its own type plays no further part.
 *
 * Where space wraps, both are brought into [-L/2, L/2), since that remainder alone is always exact.
 * A box that then reaches over the edge becomes two.
 */
#pragma once

#include "boxes/corners.h"
#include "cuda/join.h"

/* Starts as zeros. */
struct space {
    struct object_layout *columns[MAX_AXES];
    size_t column_count, axis_count;
    struct axis {
        enum number_kind read, kind; /* as the points have it, and once they are wrapped */
        long double period;          /* or 0 */
    } axes[MAX_AXES];
};

bool space_open(struct space *space, const struct layout *layout, const struct box_spec *spec,
                const word_list *points, const struct corners *corners, struct error *error);

/* A bit for each. */
uint64_t space_real_axes(const struct space *space);

typedef VEC(struct join_box) join_box_list;

/* Appends the pieces of a box. One that holds no number, or has a NaN, has none. */
void space_add_box(const struct space *space, const long double *low, const long double *high,
                   uint32_t row, join_box_list *boxes);

/* Starts as zeros. */
struct point_batch {
    size_t count;
    struct buffer values[MAX_AXES]; /* by column */
    struct buffer words;
};
void point_batch_free(struct point_batch *batch);
void point_batch_add(struct point_batch *batch, const struct space *space,
                     const column_value_list *columns, uint64_t first, uint64_t count);

/* Empties the batch. The words last until the next call. */
const uint64_t *point_batch_take(struct point_batch *batch, const struct space *space);
