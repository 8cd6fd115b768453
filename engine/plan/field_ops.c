#include "plan/field_ops.h"

#include "hdf5/type_promote.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Numbers pass through long double, which must hold every 64-bit integer exactly. */
_Static_assert(LDBL_MANT_DIG >= 64, "long double is too narrow");

union number {
    unsigned char bytes[8];
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
};

static void copy_ordered(unsigned char *to, const unsigned char *from, const struct lane *lane)
{
    for (size_t i = 0; i < lane->size; i++)
        to[i] = from[lane->swapped ? lane->size - 1 - i : i];
}

static long double load(const struct lane *lane, const unsigned char *element)
{
    union number n = {0};
    copy_ordered(n.bytes, element + lane->offset, lane);
    if (lane->format == REAL)
        return lane->size == 4 ? n.f32 : n.f64;
    bool is_signed = lane->format == SIGNED;
    switch (lane->size) {
    case 1:
        return is_signed ? (long double)n.i8 : n.u8;
    case 2:
        return is_signed ? (long double)n.i16 : n.u16;
    case 4:
        return is_signed ? (long double)n.i32 : n.u32;
    default:
        return is_signed ? (long double)n.i64 : n.u64;
    }
}

/* An index must stay exact in a float; a sum may round. */
static bool fits(const struct lane *lane, long double value)
{
    if (lane->format == REAL) {
        long double limit = lane->size == 4 ? FLT_MAX : DBL_MAX;
        if (lane->verb == VERB_OFFSET)
            limit = ldexpl(1, lane->size == 4 ? FLT_MANT_DIG : DBL_MANT_DIG);
        return !isfinite(value) || fabsl(value) <= limit;
    }
    long double end = ldexpl(1, (int)(8 * lane->size) - (lane->format == SIGNED));
    return value == floorl(value) && value < end && value >= (lane->format == SIGNED ? -end : 0);
}

static bool store(const struct lane *lane, unsigned char *element, long double value,
                  struct error *error)
{
    if (!fits(lane, value))
        return fail(error, "%s gives %.20Lg, which is beyond its %zu-bit type; use another rule",
                    verb_text(lane->verb), value, 8 * lane->size);
    union number n = {0};
    uint64_t bits = 0;
    if (lane->format != REAL)
        bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    if (lane->format == REAL && lane->size == 4)
        n.f32 = (float)value;
    else if (lane->format == REAL)
        n.f64 = (double)value;
    else if (lane->size == 1)
        n.u8 = (uint8_t)bits;
    else if (lane->size == 2)
        n.u16 = (uint16_t)bits;
    else if (lane->size == 4)
        n.u32 = (uint32_t)bits;
    else
        n.u64 = bits;
    copy_ordered(element + lane->offset, n.bytes, lane);
    return true;
}

void lanes_set(lane_list *lanes, struct lane lane)
{
    size_t kept = 0;
    vec_each (old, lanes) {
        if (old->member != lane.member ||
            (lane.column != EVERY_COLUMN && old->column != lane.column))
            lanes->at[kept++] = *old;
    }
    lanes->count = kept;
    vec_append(lanes, lane);
}

static hid_t member_type(hid_t type, int member)
{
    return member == WHOLE_ELEMENT ? H5Tcopy(type) : H5Tget_member_type(type, (unsigned)member);
}

void lanes_bind(lane_list *lanes, hid_t type)
{
    vec_each (lane, lanes) {
        AUTO_H5 hid_t own = member_type(type, lane->member);
        size_t size = lane->size = H5Tget_size(own);
        lane->offset =
            lane->member == WHOLE_ELEMENT ? 0 : H5Tget_member_offset(type, (unsigned)lane->member);
        lane->format = NO_NUMBER;
        H5T_class_t class = H5Tget_class(own);
        if ((class != H5T_INTEGER && class != H5T_FLOAT) || H5Tget_precision(own) != 8 * size)
            continue;
        lane->swapped = H5Tget_order(own) != H5Tget_order(H5T_NATIVE_INT);
        if (class == H5T_FLOAT && (size == 4 || size == 8))
            lane->format = REAL;
        else if (class == H5T_INTEGER && size <= 8 && (size & (size - 1)) == 0)
            lane->format = H5Tget_sign(own) == H5T_SGN_NONE ? UNSIGNED : SIGNED;
    }
}

bool lane_computes(const struct lane *lane)
{
    return lane->verb >= VERB_SUM && lane->verb <= VERB_OFFSET;
}

bool lane_may_widen(const struct lane *lane)
{
    return (lane->verb == VERB_SUM || lane->verb == VERB_OFFSET) && lane->size < 8;
}

/* Whether element `index` of an array that holds `box` belongs to `lane`. */
static bool in_lane(const lane_list *lanes, const struct lane *lane, const struct box *box,
                    uint64_t index)
{
    if (lanes->count == 1 || box->rank == 0)
        return true;
    int last = box->rank - 1;
    int64_t column = (int64_t)(box->start[last] + index % box->count[last]);
    if (lane->column != EVERY_COLUMN)
        return lane->column == column;
    vec_each (other, lanes) {
        if (other->member == lane->member && other->column == column)
            return false;
    }
    return true;
}

void lanes_survey(const lane_list *lanes, const struct box *box, const void *values,
                  size_t element_size, struct lane_facts *facts)
{
    uint64_t count = box_volume(box);
    vec_each (lane, lanes) {
        struct lane_facts *own = &facts[lane - lanes->at];
        for (uint64_t i = 0; lane_may_widen(lane) && i < count; i++) {
            double value = (double)load(lane, (const unsigned char *)values + i * element_size);
            if (isfinite(value) && in_lane(lanes, lane, box, i)) {
                own->least = fmin(own->least, value);
                own->most = fmax(own->most, value);
            }
        }
    }
}

void lane_extend_range(const struct lane *lane, const struct lane_facts *facts, struct range *range)
{
    if (lane->verb == VERB_SET) {
        *range = (struct range){lane->value, lane->value};
    } else if (lane_may_widen(lane) && lane->verb == VERB_SUM) {
        range->least += facts->least;
        range->most += facts->most;
    } else if (lane_may_widen(lane)) {
        range->most = fmaxl(range->most, (long double)facts->most + facts->rows_before);
    }
}

static hid_t widen(struct lane lane, hid_t type, struct range range)
{
    if (!lane_computes(&lane) || (fits(&lane, range.least) && fits(&lane, range.most)))
        return H5Tcopy(type);
    if (lane.format == REAL || range.most != floorl(range.most))
        return H5Tcopy(H5T_NATIVE_DOUBLE);
    if (range.least < 0)
        lane.format = SIGNED;
    while (lane.size < 8 && !(fits(&lane, range.least) && fits(&lane, range.most)))
        lane.size *= 2;
    AUTO_H5 hid_t wider = H5Tcopy(lane.format == SIGNED ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8);
    H5Tset_precision(wider, 8 * lane.size);
    hid_t common = type_common(type, wider);
    return common < 0 ? H5Tcopy(type) : common;
}

/* The type for the lanes of one member. */
static hid_t widen_member(const lane_list *lanes, hid_t type, int member,
                          const struct range *ranges)
{
    AUTO_H5 hid_t own = member_type(type, member);
    hid_t widest = H5Tcopy(own);
    vec_each (lane, lanes) {
        if (lane->member != member)
            continue;
        AUTO_H5 hid_t wider = widen(*lane, own, ranges[lane - lanes->at]);
        hid_t common = type_common(widest, wider);
        if (common >= 0) {
            h5_release(&widest);
            widest = common;
        }
    }
    return widest;
}

hid_t lanes_widen(const lane_list *lanes, hid_t type, const struct range *ranges)
{
    if (H5Tget_class(type) != H5T_COMPOUND)
        return widen_member(lanes, type, WHOLE_ELEMENT, ranges);
    int count = H5Tget_nmembers(type);
    AUTO_FREE hid_t *members = xcalloc((size_t)count, sizeof *members);
    for (int member = 0; member < count; member++)
        members[member] = widen_member(lanes, type, member, ranges);
    AUTO_H5 hid_t widened = type_with_members(type, members);
    for (int member = 0; member < count; member++)
        h5_release(&members[member]);
    return type_common(type, widened); /* which keeps the layout if nothing grew */
}

bool lanes_apply(const lane_list *lanes, const struct box *box, void *values, size_t element_size,
                 const struct lane_facts *facts, struct error *error)
{
    uint64_t count = box_volume(box);
    vec_each (lane, lanes) {
        const struct lane_facts *own = &facts[lane - lanes->at];
        if (lane->verb != VERB_SET && (lane->verb != VERB_OFFSET || own->rows_before == 0))
            continue;
        for (uint64_t i = 0; i < count; i++) {
            if (!in_lane(lanes, lane, box, i))
                continue;
            unsigned char *element = (unsigned char *)values + i * element_size;
            long double value = lane->value;
            if (lane->verb == VERB_OFFSET) {
                /* A negative index means "none", and must go on meaning that. */
                value = load(lane, element);
                if (value < 0 || (lane->is_key && value >= own->rows))
                    continue;
                value += own->rows_before;
            }
            if (!store(lane, element, value, error))
                return false;
        }
    }
    return true;
}

/* Under offset's by=, all inputs but an element's owner bring zero. */
static bool adds_up(const struct lane *lane)
{
    return lane->verb == VERB_SUM || lane->verb == VERB_OFFSET;
}

/* NaN wins, as in NumPy. */
static bool replaces(const struct lane *lane, const unsigned char *element,
                     const unsigned char *so_far)
{
    long double value = load(lane, element), old = load(lane, so_far);
    return isnan(value) || (lane->verb == VERB_MIN ? value < old : value > old);
}

bool fold_add(struct fold *fold, const lane_list *lanes, const struct box *box, const void *values,
              size_t element_size, struct error *error)
{
    uint64_t count = box_volume(box);
    size_t totals_size = count * lanes->count * sizeof(long double);
    if (fold->inputs++ == 0) {
        memcpy(buffer_resize(&fold->result, count * element_size), values, count * element_size);
        memset(buffer_resize(&fold->totals, totals_size), 0, totals_size);
    }
    long double *total = (long double *)fold->totals.data;
    vec_each (lane, lanes) {
        for (uint64_t i = 0; i < count; i++, total++) {
            const unsigned char *element = (const unsigned char *)values + i * element_size;
            unsigned char *so_far = fold->result.data + i * element_size;
            if (!in_lane(lanes, lane, box, i))
                continue;
            if (adds_up(lane)) {
                *total += load(lane, element);
            } else if (lane->verb == VERB_MIN || lane->verb == VERB_MAX) {
                if (replaces(lane, element, so_far))
                    memcpy(so_far + lane->offset, element + lane->offset, lane->size);
            } else if (lane->verb == VERB_SAME &&
                       memcmp(so_far + lane->offset, element + lane->offset, lane->size) != 0) {
                return fail(error, "a column that must be the same differs from the first input's; "
                                   "give that column a rule such as first or sum");
            }
        }
    }
    return true;
}

bool fold_finish(struct fold *fold, const lane_list *lanes, const struct box *box,
                 size_t element_size, struct error *error)
{
    uint64_t count = box_volume(box);
    const long double *total = (const long double *)fold->totals.data;
    fold->inputs = 0;
    vec_each (lane, lanes) {
        for (uint64_t i = 0; i < count; i++, total++) {
            if (adds_up(lane) && in_lane(lanes, lane, box, i) &&
                !store(lane, fold->result.data + i * element_size, *total, error))
                return false;
        }
    }
    return true;
}

void fold_free(struct fold *fold)
{
    buffer_free(&fold->result);
    buffer_free(&fold->totals);
}
