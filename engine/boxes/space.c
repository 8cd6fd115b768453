#include "boxes/space.h"

#include <inttypes.h>

#define TWO_TO_63 0x1p63L

static bool add_column(struct space *space, const struct box_spec *spec,
                       struct object_layout *object, bool is_alone, struct error *error)
{
    uint64_t width;
    enum number_kind kind;
    AUTO_H5 hid_t type = type_decode(object->type);
    if (!corners_check_shape(object->type, object->rank, object->dims, &width, error))
        return false;
    if (!number_kind_of(type, &kind))
        return fail(error, "has floats of more than 64 bits; store the points in float64");
    if (!is_alone && width > 1)
        return fail(error, "has several numbers in each row; name it alone");
    const struct object_layout *first = space->column_count ? space->columns[0] : object;
    if (object->rule_kind != first->rule_kind || object->dims[0] != first->dims[0] ||
        (object_is_column(object) &&
         entry_rows_fingerprint(object->entry) != entry_rows_fingerprint(first->entry)))
        return fail(error, "has other rows than %s; name columns of one table", first->entry->path);
    space->columns[space->column_count++] = object;
    for (; width--; space->axis_count++) {
        long double period = spec->periods[space->axis_count];
        bool is_whole = kind != NUMBER_REAL && period == floorl(period);
        space->axes[space->axis_count] = (struct axis){.read = kind,
                                                       .kind = !period    ? kind
                                                               : is_whole ? NUMBER_SIGNED
                                                                          : NUMBER_REAL,
                                                       .period = period};
        if (kind != NUMBER_REAL && period >= 2 * TWO_TO_63)
            return fail(error,
                        "holds integers, which never reach that --period; give 0 for this axis");
    }
    return true;
}

bool space_open(struct space *space, const struct layout *layout, const struct box_spec *spec,
                const word_list *points, const struct corners *corners, struct error *error)
{
    vec_each (path, points) {
        struct object_layout *object = layout_find(layout, *path);
        if (!add_column(space, spec, object, points->count == 1, error))
            return fail(error, "%s: --points: %s %s", object_first_input(layout, object), *path,
                        error->text);
    }
    const char *input = object_first_input(layout, space->columns[0]);
    if (space->axis_count != corners->axes)
        return fail(error,
                    "%s: the points of %s have %zu axes, and the boxes of %s have %" PRIu64
                    "; name datasets of the same space",
                    input, points->at[0], space->axis_count, spec->corners.at[LOW], corners->axes);
    return spec->period_count <= 1 || spec->period_count == space->axis_count ||
           fail(error, "%s: the points of %s have %zu axes; give --period one length, or as many",
                input, points->at[0], space->axis_count);
}

uint64_t space_real_axes(const struct space *space)
{
    uint64_t bits = 0;
    for (size_t axis = 0; axis < space->axis_count; axis++)
        bits |= (uint64_t)(space->axes[axis].kind == NUMBER_REAL) << axis;
    return bits;
}

static inline long double wrap(long double number, long double period)
{
    long double half = period / 2;
    if (number >= -half && number <= period) /* as nearly all are */
        return number < half ? number : number - period;
    number = remainderl(number, period);
    return number == half ? -half : number;
}

/* The axis must have that number. */
static inline uint64_t word_of(enum number_kind kind, long double number)
{
    if (kind == NUMBER_REAL)
        return join_word_of_real((double)number);
    return (uint64_t)(kind == NUMBER_SIGNED ? number + TWO_TO_63 : number);
}

struct interval {
    uint64_t first, last;
};

struct intervals {
    struct interval at[2];
    size_t count;
};

/* Of the axis's numbers from `low` on and below `high`, if there are any. */
static void add_interval(struct intervals *intervals, enum number_kind kind, long double low,
                         long double high)
{
    long double first, last;
    if (kind == NUMBER_REAL) {
        first = (double)low < low ? nextafter((double)low, INFINITY) : (double)low;
        last = (double)high < high ? (double)high : nextafter((double)high, -INFINITY);
    } else {
        long double least = kind == NUMBER_SIGNED ? -TWO_TO_63 : 0;
        first = fmaxl(ceill(low), least);
        last = fminl(ceill(high) - 1, least + (2 * TWO_TO_63 - 1));
    }
    if (low < high && first <= last)
        intervals->at[intervals->count++] =
            (struct interval){.first = word_of(kind, first), .last = word_of(kind, last)};
}

/* Where the difference rounds to the period itself, what it has lost decides (Knuth's two-sum). */
static bool spans_period(long double low, long double high, long double period)
{
    long double length = high - low, part = length - high;
    return length == period ? (high - (length - part)) - (low + part) >= 0 : length > period;
}

static struct intervals intervals_of(const struct axis *axis, long double low, long double high)
{
    struct intervals intervals = {0};
    long double period = axis->period, half = period / 2;
    if (!period || !(low < high)) {
        add_interval(&intervals, axis->kind, low, high);
    } else if (spans_period(low, high, period)) {
        add_interval(&intervals, axis->kind, -half, half);
    } else {
        low = wrap(low, period);
        high = wrap(high, period);
        add_interval(&intervals, axis->kind, low, low < high ? high : half);
        if (high < low)
            add_interval(&intervals, axis->kind, -half, high);
    }
    return intervals;
}

void space_add_box(const struct space *space, const long double *low, const long double *high,
                   uint32_t row, join_box_list *boxes)
{
    struct intervals intervals[MAX_AXES];
    size_t pieces = 1;
    for (size_t axis = 0; axis < space->axis_count; axis++) {
        intervals[axis] = intervals_of(&space->axes[axis], low[axis], high[axis]);
        pieces *= intervals[axis].count;
    }
    while (pieces--) {
        struct join_box box = {.row = row};
        for (size_t axis = 0, rest = pieces; axis < space->axis_count; axis++) {
            bool is_cut = intervals[axis].count > 1;
            box.first[axis] = intervals[axis].at[rest & is_cut].first;
            box.last[axis] = intervals[axis].at[rest & is_cut].last;
            rest >>= is_cut;
        }
        vec_append(boxes, box);
    }
}

void point_batch_free(struct point_batch *batch)
{
    for (size_t i = 0; i < MAX_AXES; i++)
        buffer_free(&batch->values[i]);
    buffer_free(&batch->words);
}

void point_batch_add(struct point_batch *batch, const struct space *space,
                     const column_value_list *columns, uint64_t first, uint64_t count)
{
    for (size_t i = 0; i < space->column_count; i++) {
        size_t size = space->columns[i]->element_size * (space->axis_count / space->column_count);
        buffer_append(&batch->values[i], values_of(columns, space->columns[i]) + first * size,
                      count * size);
    }
    batch->count += count;
}

union number {
    double real;
    int64_t integer;
    uint64_t word;
};

static void encode_axis(struct axis axis, const union number *from, size_t from_step, uint64_t *to,
                        size_t to_step, size_t count)
{
    if (axis.period) {
        for (size_t i = 0; i < count; i++, from += from_step) {
            long double number = axis.read == NUMBER_REAL     ? (long double)from->real
                                 : axis.read == NUMBER_SIGNED ? (long double)from->integer
                                                              : (long double)from->word;
            to[i * to_step] = word_of(axis.kind, wrap(number, axis.period));
        }
    } else if (axis.read == NUMBER_REAL) {
        for (size_t i = 0; i < count; i++)
            to[i * to_step] = join_word_of_real(from[i * from_step].real);
    } else {
        for (size_t i = 0; i < count; i++)
            to[i * to_step] = from[i * from_step].word ^ (uint64_t)(axis.read == NUMBER_SIGNED)
                                                             << 63;
    }
}

const uint64_t *point_batch_take(struct point_batch *batch, const struct space *space)
{
    size_t axes = space->axis_count, width = axes / space->column_count, count = batch->count;
    uint64_t *words = (uint64_t *)buffer_resize(&batch->words, count * axes * sizeof *words);
    for (size_t i = 0; i < space->column_count; i++) {
        AUTO_H5 hid_t type = type_decode(space->columns[i]->type);
        union number *numbers =
            (union number *)buffer_resize(&batch->values[i], count * width * sizeof *numbers);
        H5Tconvert(type, number_kind_type(space->axes[i].read), count * width, numbers, NULL,
                   H5P_DEFAULT);
        for (size_t axis = i; axis < i + width; axis++)
            encode_axis(space->axes[axis], numbers + axis - i, width, words + axis, axes, count);
        batch->values[i].size = 0;
    }
    batch->count = 0;
    return words;
}
