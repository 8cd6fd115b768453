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

static long double number_of_ordinal(const struct numeric_field *field, uint64_t ordinal)
{
    if (field->kind != NUMBER_REAL)
        return (long double)ordinal - (field->kind == NUMBER_SIGNED ? TOP_BIT : 0);
    uint64_t bits = ordinal & TOP_BIT ? ordinal ^ TOP_BIT : ~ordinal;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* At most 64 bits of a number of any size. */
static uint64_t bits_at(const struct numeric_field *field, const unsigned char *number,
                        struct bit_range range)
{
    uint64_t bits = 0;
    for (uint32_t done = 0; done < range.count; done += 8 - (range.first + done) % 8) {
        uint32_t bit = range.first + done;
        uint64_t byte = number[field->is_big_endian ? field->size - 1 - bit / 8 : bit / 8];
        bits |= byte >> bit % 8 << done;
    }
    return range.count < 64 ? bits & ((UINT64_C(1) << range.count) - 1) : bits;
}

/* For half precision, long double and whatever else HDF5 can describe. */
static double any_float(const struct numeric_field *field, const unsigned char *number)
{
    uint64_t digits = bits_at(field, number, field->digits);
    int exponent = (int)bits_at(field, number, field->exponent);
    int point = (int)field->digits.count - !field->has_implied_bit;
    double sign = bits_at(field, number, field->sign) ? -1 : 1;
    if (exponent == (1 << field->exponent.count) - 1)
        return digits << (64 - point) ? NAN : sign * INFINITY;
    double significand = ldexp((double)digits, -point) + (field->has_implied_bit && exponent);
    return sign * ldexp(significand, (exponent ? exponent : 1) - (int)field->exponent_bias);
}

static inline uint64_t ordinal_of_integer(uint64_t bits, uint32_t width, bool is_signed)
{
    uint64_t sign = width ? (uint64_t)is_signed << (width - 1) : 0;
    return (bits ^ sign) - sign + (is_signed ? TOP_BIT : 0);
}

static uint64_t any_ordinal(const struct numeric_field *field, const unsigned char *number)
{
    if (field->kind == NUMBER_REAL)
        return ordinal_of_float(any_float(field, number));
    return ordinal_of_integer(bits_at(field, number, field->digits), field->digits.count,
                              field->kind == NUMBER_SIGNED);
}

static inline void decode_plain(struct numeric_field field, const unsigned char *numbers,
                                size_t stride, size_t count, uint32_t size, uint64_t *ordinals)
{
    for (size_t i = 0; i < count; i++) {
        union {
            uint64_t bits;
            double value;
        } wide = {0};
        memcpy(&wide.bits, numbers + i * stride, size);
        wide.bits =
            field.is_big_endian ? be64toh(wide.bits) >> (64 - 8 * size) : le64toh(wide.bits);
        union {
            uint32_t bits;
            float value;
        } narrow = {.bits = (uint32_t)wide.bits};
        ordinals[i] = field.kind == NUMBER_REAL
                          ? ordinal_of_float(size == sizeof(float) ? narrow.value : wide.value)
                          : ordinal_of_integer(wide.bits, 8 * size, field.kind == NUMBER_SIGNED);
    }
}

/* Constant sizes let the compiler turn each memcpy into a load. */
static void decode(const struct numeric_field *field, const unsigned char *numbers, size_t stride,
                   size_t count, uint64_t *ordinals)
{
    switch (field->is_plain ? field->size : 0) {
    case 1:
        decode_plain(*field, numbers, stride, count, 1, ordinals);
        break;
    case 2:
        decode_plain(*field, numbers, stride, count, 2, ordinals);
        break;
    case 4:
        decode_plain(*field, numbers, stride, count, 4, ordinals);
        break;
    case 8:
        decode_plain(*field, numbers, stride, count, 8, ordinals);
        break;
    default:
        for (size_t i = 0; i < count; i++)
            ordinals[i] = any_ordinal(field, numbers + i * stride);
    }
}

/* Whether any_ordinal can read the type. Of a longer mantissa it takes the highest 64 bits. */
static bool describe_number(hid_t type, struct numeric_field *number)
{
    if (!numeric_field_of(type, number->offset, number))
        return false;
    if (number->kind != NUMBER_REAL)
        return number->digits.count <= 64;
    uint32_t surplus = number->digits.count - (uint32_t)min_u64(number->digits.count, 64);
    number->digits.first += surplus;
    number->digits.count -= surplus;
    return number->digits.count > !number->has_implied_bit &&
           number->exponent.count <= MAX_EXPONENT_BITS &&
           number->exponent_bias < 1 << MAX_EXPONENT_BITS && H5Tget_order(type) != H5T_ORDER_VAX;
}

static void find_within(hid_t type, struct stats_field field, stats_field_list *list,
                        struct arena *names)
{
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_ARRAY || class == H5T_ENUM) {
        AUTO_H5 hid_t base = H5Tget_super(type);
        field.repeats *= (uint32_t)(H5Tget_size(type) / H5Tget_size(base));
        find_within(base, field, list, names);
    } else if (class == H5T_COMPOUND && field.repeats == 1) {
        for (int i = 0; i < H5Tget_nmembers(type); i++) {
            AUTO_H5 hid_t member = H5Tget_member_type(type, (unsigned)i);
            AUTO_FREE char *name = type_member_name(type, (unsigned)i);
            struct stats_field inner = field;
            inner.name = arena_adopt(names, field.name ? text_format("%s.%s", field.name, name)
                                                       : xstrdup(name));
            inner.number.offset += H5Tget_member_offset(type, (unsigned)i);
            find_within(member, inner, list, names);
        }
    } else if (describe_number(type, &field.number)) {
        vec_append(list, field);
    }
}

void stats_fields_find(hid_t type, const void *fill, stats_field_list *list, struct arena *names)
{
    size_t first = list->count;
    struct stats_field whole = {.element_size = (uint32_t)H5Tget_size(type), .repeats = 1};
    find_within(type, whole, list, names);
    for (size_t i = first; i < list->count; i++) {
        struct stats_field *field = &list->at[i];
        field->fill = field->number.kind == NUMBER_UNSIGNED ? 0 : TOP_BIT; /* zero */
        if (fill)
            decode(&field->number, (const unsigned char *)fill + field->number.offset, 0, 1,
                   &field->fill);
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
    moments_join(&counts->moments, other.moments);
}

static struct moments moments_of_ordinals(const struct numeric_field *field,
                                          const uint64_t *ordinals, size_t count)
{
    long double numbers[BATCH];
    uint64_t infinity = ordinal_of_float(INFINITY);
    size_t finite = 0;
    for (size_t i = 0; i < count; i++) {
        if (field->kind != NUMBER_REAL || (ordinals[i] != infinity && ordinals[i] != ~infinity))
            numbers[finite++] = number_of_ordinal(field, ordinals[i]);
    }
    return moments_of(numbers, finite);
}

static void add_batch(struct stats_accumulator *accumulator, const struct stats_field *field,
                      uint64_t *ordinals, size_t count)
{
    struct stats_counts own = {.least = UINT64_MAX};
    uint64_t fill = field->fill;
    bool may_be_nan = field->number.kind == NUMBER_REAL;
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
    own.moments = moments_of_ordinals(&field->number, ordinals, own.numbers);
    join_counts(&accumulator->counts, own);
    distinct_count_add(&accumulator->distinct_count, ordinals, own.numbers);
}

static void add_run(struct stats_accumulator *accumulator, const struct stats_field *field,
                    const unsigned char *numbers, size_t stride, uint64_t count)
{
    uint64_t ordinals[BATCH];
    for (uint64_t done = 0; done < count; done += BATCH) {
        size_t batch = min_u64(BATCH, count - done);
        decode(&field->number, numbers + done * stride, stride, batch, ordinals);
        add_batch(accumulator, field, ordinals, batch);
    }
}

/* The numbers form a grid of elements by repeats, which is taken along its longer side. */
void stats_accumulator_add(struct stats_accumulator *accumulator, const struct stats_field *field,
                           const void *elements, uint64_t count)
{
    const unsigned char *first = (const unsigned char *)elements + field->number.offset;
    if (count >= field->repeats) {
        for (size_t i = 0; i < field->repeats; i++)
            add_run(accumulator, field, first + i * field->number.size, field->element_size, count);
    } else {
        for (size_t i = 0; i < count; i++)
            add_run(accumulator, field, first + i * field->element_size, field->number.size,
                    field->repeats);
    }
}

void stats_accumulator_join(struct stats_accumulator *accumulator,
                            const struct stats_accumulator *other)
{
    join_counts(&accumulator->counts, other->counts);
    distinct_count_join(&accumulator->distinct_count, &other->distinct_count);
}

void stats_accumulator_finalize(struct stats_accumulator *accumulator,
                                const struct stats_field *field)
{
    struct stats_counts *counts = &accumulator->counts;
    counts->distinct =
        min_u64(distinct_count_result(&accumulator->distinct_count), counts->numbers);
    if (field->number.kind != NUMBER_REAL)
        counts->distinct =
            min_u64(counts->distinct, saturating_add(counts->most - counts->least, 1));
    distinct_count_free(&accumulator->distinct_count);
}

struct statistics statistics_of(const struct stats_field *field, const struct stats_counts *counts)
{
    return (struct statistics){
        .field = field->name,
        .is_integer = field->number.kind != NUMBER_REAL,
        .least = counts->numbers ? number_of_ordinal(&field->number, counts->least) : 0,
        .most = counts->numbers ? number_of_ordinal(&field->number, counts->most) : 0,
        .nans = counts->nans,
        .fills = counts->fills,
        .distinct = counts->distinct,
        .has_moments = true,
        .moments = counts->moments};
}

/* The order in which batches come shows in the last digits. */
static bool moments_agree(const struct moments *a, const struct moments *b)
{
    long double deviation = moments_deviation(a);
    long double slack = 1e-9L * deviation + 1e-15L * fabsl(moments_mean(a)) + DBL_TRUE_MIN;
    return a->count == b->count && fabsl(moments_mean(a) - moments_mean(b)) <= slack &&
           fabsl(deviation - moments_deviation(b)) <= slack;
}

/* Another machine may round an estimate the other way. */
bool statistics_agree(const struct statistics *a, const struct statistics *b)
{
    uint64_t fewer = min_u64(a->distinct, b->distinct), more = max_u64(a->distinct, b->distinct);
    return text_equal(a->field, b->field) && a->least == b->least && a->most == b->most &&
           a->nans == b->nans && a->fills == b->fills &&
           more - fewer <= (fewer > DISTINCT_MAX_EXACT) &&
           (!a->has_moments || !b->has_moments || moments_agree(&a->moments, &b->moments));
}

char *statistics_label(const char *path, const struct statistics *statistics)
{
    return statistics->field ? text_format("%s[%s]", path, statistics->field) : xstrdup(path);
}
