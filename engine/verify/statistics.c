/*
 * Numbers of every type are first turned into ordinals: unsigned words that are equal, and in
 * order, when the numbers are. The rest is then the same for all.
 */
#include "verify/statistics.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "util/arith.h"
#include "util/text.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

#define TOP_BIT (UINT64_C(1) << 63)
#define NAN_ORDINAL 0 /* below that of minus infinity */

enum {
    BATCH = 1024,
    MAX_EXPONENT_BITS = 15,
};

static inline uint64_t ordinal_of_float(double value)
{
    uint64_t bits;
    value += 0.0; /* which turns -0.0 into 0.0 */
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? NAN_ORDINAL : bits ^ ((0 - (bits >> 63)) | TOP_BIT);
}

static long double number_of_ordinal(const struct number_layout *layout, uint64_t ordinal)
{
    if (layout->kind != NUMBER_REAL)
        return (long double)ordinal - (layout->kind == NUMBER_SIGNED ? TOP_BIT : 0);
    uint64_t bits = ordinal & TOP_BIT ? ordinal ^ TOP_BIT : ~ordinal;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* At most 64 bits of a number of any size. */
static uint64_t bits_at(const struct number_layout *layout, const unsigned char *number,
                        struct bit_range range)
{
    uint64_t bits = 0;
    for (uint32_t done = 0; done < range.count; done += 8 - (range.first + done) % 8) {
        uint32_t bit = range.first + done;
        uint64_t byte = number[layout->is_big_endian ? layout->size - 1 - bit / 8 : bit / 8];
        bits |= byte >> bit % 8 << done;
    }
    return range.count < 64 ? bits & ((UINT64_C(1) << range.count) - 1) : bits;
}

/* For half precision, long double and whatever else HDF5 can describe. */
static double any_float(const struct number_layout *layout, const unsigned char *number)
{
    uint64_t digits = bits_at(layout, number, layout->digits);
    int exponent = (int)bits_at(layout, number, layout->exponent);
    int point = (int)layout->digits.count - !layout->has_implied_bit;
    double sign = bits_at(layout, number, layout->sign) ? -1 : 1;
    if (exponent == (1 << layout->exponent.count) - 1)
        return digits << (64 - point) ? NAN : sign * INFINITY;
    double significand = ldexp((double)digits, -point) + (layout->has_implied_bit && exponent);
    return sign * ldexp(significand, (exponent ? exponent : 1) - layout->exponent_bias);
}

static inline uint64_t ordinal_of_integer(uint64_t bits, uint32_t width, bool is_signed)
{
    uint64_t sign = width ? (uint64_t)is_signed << (width - 1) : 0;
    return (bits ^ sign) - sign + (is_signed ? TOP_BIT : 0);
}

static uint64_t any_ordinal(const struct number_layout *layout, const unsigned char *number)
{
    if (layout->kind == NUMBER_REAL)
        return ordinal_of_float(any_float(layout, number));
    return ordinal_of_integer(bits_at(layout, number, layout->digits), layout->digits.count,
                              layout->kind == NUMBER_SIGNED);
}

static bool is_float_like(const struct number_layout *layout, uint32_t size, uint32_t digits,
                          int32_t bias)
{
    return layout->size == size && layout->has_implied_bit && layout->digits.count == digits &&
           layout->exponent.first == digits && layout->exponent.count == 8 * size - 1 - digits &&
           layout->exponent_bias == bias;
}

/* Whether C has the type, in one byte order or the other. */
static bool is_plain(const struct number_layout *layout)
{
    if (layout->kind != NUMBER_REAL)
        return layout->digits.count == 8 * layout->size;
    return is_float_like(layout, sizeof(float), FLT_MANT_DIG - 1, FLT_MAX_EXP - 1) ||
           is_float_like(layout, sizeof(double), DBL_MANT_DIG - 1, DBL_MAX_EXP - 1);
}

static inline void decode_plain(struct number_layout layout, const unsigned char *numbers,
                                size_t stride, size_t count, uint32_t size, uint64_t *ordinals)
{
    for (size_t i = 0; i < count; i++) {
        union {
            uint64_t bits;
            double value;
        } wide = {0};
        memcpy(&wide.bits, numbers + i * stride, size);
        wide.bits =
            layout.is_big_endian ? be64toh(wide.bits) >> (64 - 8 * size) : le64toh(wide.bits);
        union {
            uint32_t bits;
            float value;
        } narrow = {(uint32_t)wide.bits};
        ordinals[i] = layout.kind == NUMBER_REAL
                          ? ordinal_of_float(size == sizeof(float) ? narrow.value : wide.value)
                          : ordinal_of_integer(wide.bits, 8 * size, layout.kind == NUMBER_SIGNED);
    }
}

/* Constant sizes let the compiler turn each memcpy into a load. */
static void decode(const struct number_layout *layout, const unsigned char *numbers, size_t stride,
                   size_t count, uint64_t *ordinals)
{
    switch (is_plain(layout) ? layout->size : 0) {
    case 1:
        decode_plain(*layout, numbers, stride, count, 1, ordinals);
        break;
    case 2:
        decode_plain(*layout, numbers, stride, count, 2, ordinals);
        break;
    case 4:
        decode_plain(*layout, numbers, stride, count, 4, ordinals);
        break;
    case 8:
        decode_plain(*layout, numbers, stride, count, 8, ordinals);
        break;
    default:
        for (size_t i = 0; i < count; i++)
            ordinals[i] = any_ordinal(layout, numbers + i * stride);
    }
}

static bool describe_float(hid_t type, struct number_layout *layout)
{
    size_t sign, exponent, exponent_bits, digits, digit_bits;
    if (H5Tget_fields(type, &sign, &exponent, &exponent_bits, &digits, &digit_bits) < 0)
        return false;
    size_t surplus = digit_bits - min_u64(digit_bits, 64);
    layout->kind = NUMBER_REAL;
    layout->digits =
        (struct bit_range){(uint32_t)(digits + surplus), (uint32_t)(digit_bits - surplus)};
    layout->exponent = (struct bit_range){(uint32_t)exponent, (uint32_t)exponent_bits};
    layout->sign = (struct bit_range){(uint32_t)sign, 1};
    layout->exponent_bias = (int32_t)H5Tget_ebias(type);
    layout->has_implied_bit = H5Tget_norm(type) == H5T_NORM_IMPLIED;
    return digit_bits > !layout->has_implied_bit && exponent_bits <= MAX_EXPONENT_BITS &&
           H5Tget_ebias(type) < 1 << MAX_EXPONENT_BITS && H5Tget_order(type) != H5T_ORDER_VAX;
}

static bool describe_number(hid_t type, struct number_layout *layout)
{
    H5T_class_t class = H5Tget_class(type);
    if (class != H5T_INTEGER && class != H5T_BITFIELD && class != H5T_FLOAT)
        return false;
    layout->size = (uint32_t)H5Tget_size(type);
    layout->is_big_endian = H5Tget_order(type) == H5T_ORDER_BE;
    if (class == H5T_FLOAT)
        return describe_float(type, layout);
    bool is_signed = class == H5T_INTEGER && H5Tget_sign(type) != H5T_SGN_NONE;
    layout->kind = is_signed ? NUMBER_SIGNED : NUMBER_UNSIGNED;
    layout->digits =
        (struct bit_range){(uint32_t)H5Tget_offset(type), (uint32_t)H5Tget_precision(type)};
    return layout->digits.count <= 64;
}

static void find_within(hid_t type, struct numeric_field numeric_field, numeric_field_list *list,
                        struct arena *names)
{
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_ARRAY || class == H5T_ENUM) {
        AUTO_H5 hid_t base = H5Tget_super(type);
        numeric_field.layout.repeats *= (uint32_t)(H5Tget_size(type) / H5Tget_size(base));
        find_within(base, numeric_field, list, names);
    } else if (class == H5T_COMPOUND && numeric_field.layout.repeats == 1) {
        for (int i = 0; i < H5Tget_nmembers(type); i++) {
            AUTO_H5 hid_t member = H5Tget_member_type(type, (unsigned)i);
            AUTO_FREE char *name = type_member_name(type, (unsigned)i);
            struct numeric_field inner = numeric_field;
            inner.field = arena_adopt(names, numeric_field.field
                                                 ? text_format("%s.%s", numeric_field.field, name)
                                                 : xstrdup(name));
            inner.layout.offset += (uint32_t)H5Tget_member_offset(type, (unsigned)i);
            find_within(member, inner, list, names);
        }
    } else if (describe_number(type, &numeric_field.layout)) {
        vec_append(list, numeric_field);
    }
}

void numeric_fields_find(hid_t type, const void *fill, numeric_field_list *list,
                         struct arena *names)
{
    size_t first = list->count;
    struct numeric_field whole = {
        .layout = {.element_size = (uint32_t)H5Tget_size(type), .repeats = 1}};
    find_within(type, whole, list, names);
    for (size_t i = first; i < list->count; i++) {
        struct number_layout *layout = &list->at[i].layout;
        layout->fill = layout->kind == NUMBER_UNSIGNED ? 0 : TOP_BIT;
        if (fill)
            decode(layout, (const unsigned char *)fill + layout->offset, 0, 1, &layout->fill);
    }
}

static void join_counts(struct stats_counts *counts, struct stats_counts other)
{
    if (other.numbers) {
        counts->least = counts->numbers ? min_u64(counts->least, other.least) : other.least;
        counts->most = max_u64(counts->most, other.most);
    }
    counts->numbers += other.numbers;
    counts->nans += other.nans;
    counts->fills += other.fills;
}

static void add_batch(struct stats_accumulator *accumulator, const struct number_layout *layout,
                      uint64_t *ordinals, size_t count)
{
    struct stats_counts own = {.least = UINT64_MAX};
    uint64_t fill = layout->fill;
    bool may_be_nan = layout->kind == NUMBER_REAL;
    for (size_t i = 0; i < count; i++) {
        uint64_t ordinal = ordinals[i];
        own.fills += ordinal == fill;
        if (may_be_nan && ordinal == NAN_ORDINAL)
            continue;
        own.least = min_u64(own.least, ordinal);
        own.most = max_u64(own.most, ordinal);
        ordinals[own.numbers++] = ordinal;
    }
    own.nans = count - own.numbers;
    join_counts(&accumulator->counts, own);
    distinct_count_add(&accumulator->distinct_count, ordinals, own.numbers);
}

static void add_run(struct stats_accumulator *accumulator, const struct number_layout *layout,
                    const unsigned char *numbers, size_t stride, uint64_t count)
{
    uint64_t ordinals[BATCH];
    for (uint64_t done = 0; done < count; done += BATCH) {
        size_t batch = min_u64(BATCH, count - done);
        decode(layout, numbers + done * stride, stride, batch, ordinals);
        add_batch(accumulator, layout, ordinals, batch);
    }
}

/* The numbers form a grid of elements by repeats, which is taken along its longer side. */
void stats_accumulator_add(struct stats_accumulator *accumulator,
                           const struct number_layout *layout, const void *elements, uint64_t count)
{
    const unsigned char *first = (const unsigned char *)elements + layout->offset;
    if (count >= layout->repeats) {
        for (size_t i = 0; i < layout->repeats; i++)
            add_run(accumulator, layout, first + i * layout->size, layout->element_size, count);
    } else {
        for (size_t i = 0; i < count; i++)
            add_run(accumulator, layout, first + i * layout->element_size, layout->size,
                    layout->repeats);
    }
}

void stats_accumulator_join(struct stats_accumulator *accumulator,
                            const struct stats_accumulator *other)
{
    join_counts(&accumulator->counts, other->counts);
    distinct_count_join(&accumulator->distinct_count, &other->distinct_count);
}

void stats_accumulator_finalize(struct stats_accumulator *accumulator,
                                const struct number_layout *layout)
{
    struct stats_counts *counts = &accumulator->counts;
    counts->distinct =
        min_u64(distinct_count_result(&accumulator->distinct_count), counts->numbers);
    if (layout->kind != NUMBER_REAL)
        counts->distinct =
            min_u64(counts->distinct, saturating_add(counts->most - counts->least, 1));
    distinct_count_free(&accumulator->distinct_count);
}

struct statistics statistics_of(const struct numeric_field *numeric_field,
                                const struct stats_counts *settled)
{
    const struct number_layout *layout = &numeric_field->layout;
    return (struct statistics){numeric_field->field,
                               layout->kind != NUMBER_REAL,
                               settled->numbers ? number_of_ordinal(layout, settled->least) : 0,
                               settled->numbers ? number_of_ordinal(layout, settled->most) : 0,
                               settled->nans,
                               settled->fills,
                               settled->distinct};
}

/* Another machine may round an estimate the other way. */
bool statistics_agree(const struct statistics *a, const struct statistics *b)
{
    uint64_t fewer = min_u64(a->distinct, b->distinct), more = max_u64(a->distinct, b->distinct);
    return text_equal(a->field, b->field) && a->least == b->least && a->most == b->most &&
           a->nans == b->nans && a->fills == b->fills &&
           more - fewer <= (fewer > DISTINCT_MAX_EXACT);
}

char *statistics_label(const char *path, const struct statistics *statistics)
{
    return statistics->field ? text_format("%s[%s]", path, statistics->field) : xstrdup(path);
}
