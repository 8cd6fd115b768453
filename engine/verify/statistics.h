/*
 * What --stats says of numbers. A tally can be taken in any pieces, in any order. Only
 * numeric_fields_find calls HDF5, so threads may do the rest.
 */
#pragma once

#include "hdf5/datatype.h"
#include "keys/time_key.h"
#include "util/memory.h"
#include "verify/distinct_count.h"

/* Where the numbers of a dataset, or of one of its fields, lie in an element. */
struct numeric_field {
    const char *field; /* "position.x" in a compound, else NULL */
    struct number_layout {
        enum number_kind kind;
        uint32_t element_size, offset;
        uint32_t size, repeats; /* an array type has several numbers side by side */
        bool is_big_endian, has_implied_bit;
        struct bit_range {
            uint32_t first, count;
        } digits, exponent, sign; /* an integer has only digits */
        int32_t exponent_bias;
        uint64_t fill; /* as an ordinal */
    } layout;
};
typedef VEC(struct numeric_field) numeric_field_list;

/*
 * Appends a series for each number in a type, with names that `names` owns. `fill` is one element,
 * or NULL for zeros.
 */
void numeric_fields_find(hid_t type, const void *fill, numeric_field_list *list,
                         struct arena *names);

/* All zeros is empty. */
struct stats_accumulator {
    struct stats_counts {
        uint64_t numbers, nans, fills; /* a NaN is no number */
        uint64_t least, most;          /* as ordinals, if there are numbers */
        uint64_t distinct;             /* once settled */
    } counts;
    struct distinct_count distinct_count;
};

void stats_accumulator_add(struct stats_accumulator *accumulator,
                           const struct number_layout *layout, const void *elements,
                           uint64_t count);
void stats_accumulator_join(struct stats_accumulator *accumulator,
                            const struct stats_accumulator *other);

/* Trades the sketch for its count, after which nothing can be added. */
void stats_accumulator_finalize(struct stats_accumulator *accumulator,
                                const struct number_layout *layout);

struct statistics {
    const char *field;
    bool is_integer;
    long double least, most; /* 0 if there are no distinct numbers */
    uint64_t nans, fills, distinct;
};
typedef VEC(struct statistics) statistics_list;

struct statistics statistics_of(const struct numeric_field *numeric_field,
                                const struct stats_counts *settled);
bool statistics_agree(const struct statistics *a, const struct statistics *b);

/* "/path" or "/path[field]", for the caller to free. */
char *statistics_label(const char *path, const struct statistics *statistics);
