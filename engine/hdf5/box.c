#include "hdf5/box.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "util/arith.h"
#include "util/text.h"

uint64_t shape_volume(int rank, const hsize_t *count)
{
    uint64_t volume = rank >= 0;
    for (int axis = 0; axis < rank; axis++)
        volume = saturating_multiply(volume, count[axis]);
    return volume;
}

char *shape_text(int rank, const hsize_t *count)
{
    if (rank <= 0)
        return xstrdup(rank ? "null" : "scalar");
    struct buffer text = {0};
    for (int axis = 0; axis < rank; axis++) {
        AUTO_FREE char *length =
            text_format("%s%" PRIu64, axis ? ", " : "(", (uint64_t)count[axis]);
        buffer_append_text(&text, length);
    }
    buffer_append_text(&text, ")");
    return buffer_take_text(&text);
}

void box_set(struct box *box, int rank, const hsize_t *start, const hsize_t *count)
{
    assert(rank <= MAX_RANK);
    box->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        box->start[axis] = start ? start[axis] : 0;
        box->count[axis] = count[axis];
    }
}

uint64_t box_volume(const struct box *box)
{
    return shape_volume(box->rank, box->count);
}

bool box_equal(const struct box *a, const struct box *b)
{
    for (int axis = 0; axis < a->rank; axis++) {
        if (a->start[axis] != b->start[axis] || a->count[axis] != b->count[axis])
            return false;
    }
    return true;
}

bool box_intersect(const struct box *a, const struct box *b, struct box *both)
{
    int rank = a->rank;
    both->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        hsize_t start = max_u64(a->start[axis], b->start[axis]);
        hsize_t end = min_u64(a->start[axis] + a->count[axis], b->start[axis] + b->count[axis]);
        if (start >= end)
            return false;
        both->start[axis] = start;
        both->count[axis] = end - start;
    }
    return true;
}

uint64_t box_index(const struct box *outer, const hsize_t *at)
{
    uint64_t index = 0;
    for (int axis = 0; axis < outer->rank; axis++)
        index = index * outer->count[axis] + (at[axis] - outer->start[axis]);
    return index;
}

/* The last axis along which `inner` is shorter than `outer`, or 0. */
static int last_cut_axis(const struct box *inner, const struct box *outer)
{
    int last = 0;
    for (int axis = 1; axis < inner->rank; axis++)
        last = inner->count[axis] == outer->count[axis] ? last : axis;
    return last;
}

/* How many elements of `inner` at a time are neighbours in an array that holds `outer`. */
static uint64_t box_run_length(const struct box *inner, const struct box *outer)
{
    int axis = last_cut_axis(inner, outer);
    return shape_volume(inner->rank - axis, inner->count + axis);
}

bool box_is_contiguous(const struct box *inner, const struct box *outer)
{
    return box_run_length(inner, outer) == box_volume(inner);
}

/* A run is whole along the axes after `run_axis`. */
static void start_rows(struct box_rows *rows, const struct box *inner, const struct box *outer,
                       int run_axis)
{
    rows->inner = inner;
    rows->outer = outer;
    rows->axis = run_axis - 1;
    memcpy(rows->at, inner->start, (size_t)inner->rank * sizeof *rows->at);
    rows->position = box_index(outer, rows->at);
    rows->count = run_axis ? inner->count[run_axis - 1] : 1;
    rows->length = shape_volume(inner->rank - run_axis, inner->count + run_axis);
    rows->stride = shape_volume(outer->rank - run_axis, outer->count + run_axis);
}

void box_rows_start(struct box_rows *rows, const struct box *inner, const struct box *outer)
{
    start_rows(rows, inner, outer, last_cut_axis(inner, outer));
}

bool box_rows_next(struct box_rows *rows)
{
    const struct box *inner = rows->inner;
    for (int axis = rows->axis - 1; axis >= 0; axis--) {
        if (++rows->at[axis] < inner->start[axis] + inner->count[axis]) {
            rows->position = box_index(rows->outer, rows->at);
            return true;
        }
        rows->at[axis] = inner->start[axis];
    }
    return false;
}

static inline __attribute__((always_inline)) void copy_runs(char *to, size_t to_stride,
                                                            const char *from, size_t from_stride,
                                                            uint64_t count, size_t size)
{
    for (uint64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

/* With a constant size, a run of one number takes no call. */
static void copy_row(char *to, size_t to_stride, const char *from, size_t from_stride,
                     uint64_t count, size_t size)
{
    if (size == 1)
        copy_runs(to, to_stride, from, from_stride, count, 1);
    else if (size == 2)
        copy_runs(to, to_stride, from, from_stride, count, 2);
    else if (size == 4)
        copy_runs(to, to_stride, from, from_stride, count, 4);
    else if (size == 8)
        copy_runs(to, to_stride, from, from_stride, count, 8);
    else
        copy_runs(to, to_stride, from, from_stride, count, size);
}

void box_copy(void *to, const struct box *to_box, const void *from, const struct box *from_box,
              size_t element_size)
{
    struct box both;
    if (!box_intersect(to_box, from_box, &both))
        return;
    int to_axis = last_cut_axis(&both, to_box), from_axis = last_cut_axis(&both, from_box);
    int run_axis = to_axis > from_axis ? to_axis : from_axis;
    struct box_rows into, out_of;
    start_rows(&into, &both, to_box, run_axis);
    start_rows(&out_of, &both, from_box, run_axis);
    do {
        copy_row((char *)to + into.position * element_size, into.stride * element_size,
                 (const char *)from + out_of.position * element_size, out_of.stride * element_size,
                 into.count, into.length * element_size);
    } while (box_rows_next(&into) && box_rows_next(&out_of));
}

uint64_t grid_over(struct grid *grid, const struct box *box, const hsize_t *cell)
{
    if (box_volume(box) == 0)
        return 0;
    grid->cell = cell;
    grid->span.rank = box->rank;
    for (int axis = 0; axis < box->rank; axis++) {
        grid->span.start[axis] = box->start[axis] / cell[axis];
        grid->span.count[axis] =
            divide_up(box->start[axis] + box->count[axis], cell[axis]) - grid->span.start[axis];
    }
    return box_volume(&grid->span);
}

void grid_cell(const struct grid *grid, uint64_t index, struct box *cell)
{
    cell->rank = grid->span.rank;
    for (int axis = cell->rank - 1; axis >= 0; axis--) {
        hsize_t position = grid->span.start[axis] + index % grid->span.count[axis];
        index /= grid->span.count[axis];
        cell->start[axis] = position * grid->cell[axis];
        cell->count[axis] = grid->cell[axis];
    }
}

void shape_limit(int rank, hsize_t *shape, uint64_t most)
{
    for (int axis = 0; axis < rank; axis++) {
        uint64_t slice = max_u64(1, shape_volume(rank - axis - 1, shape + axis + 1));
        uint64_t length = max_u64(1, shape[axis]);
        shape[axis] = divide_up(length, divide_up(length, max_u64(1, most / slice)));
    }
}

void put_box(struct buffer *buffer, const struct box *box)
{
    put_u64(buffer, (uint64_t)box->rank);
    put_struct(buffer, box->start, (size_t)box->rank * sizeof(hsize_t));
    put_struct(buffer, box->count, (size_t)box->rank * sizeof(hsize_t));
}

void get_box(struct bytes *rest, struct box *box)
{
    size_t rank = get_u64(rest);
    const hsize_t *start = get_struct(rest, rank * sizeof *start);
    box_set(box, (int)rank, start, get_struct(rest, rank * sizeof *start));
}
