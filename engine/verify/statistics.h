/*
 * The statistics of --stats for one numeric field: extremes, moments, and counts of NaNs, fill
 * values and distinct values. Values can be added in any portions and in any order. Only
 * stats_fields_find calls HDF5, so threads may do the rest.
 */
#pragma once

#include "hdf5/datatype.h"
#include "util/memory.h"
#include "verify/distinct_count.h"
#include "verify/moments.h"

/* The numbers of a dataset, or of one field of its compound type. */
struct stats_field {
    const char *name; /* "position.x" in a compound, else NULL */
    struct numeric_field number;
    uint32_t element_size;
    uint32_t repeats; /* an array type has several numbers side by side */
    uint64_t fill;    /* as an ordinal */
};
typedef VEC(struct stats_field) stats_field_list;

/* Appends the fields of a type, with names that `names` owns. `fill` is one element, or NULL. */
void stats_fields_find(hid_t type, const void *fill, stats_field_list *list, struct arena *names);

/* All zeros is empty. */
struct stats_accumulator {
    struct stats_counts {
        uint64_t numbers, nans, fills; /* a NaN is no number */
        uint64_t least, most;          /* as ordinals, if there are numbers */
        uint64_t distinct;             /* once finalized */
        struct moments moments;
    } counts;
    struct distinct_count distinct_count;
};

void stats_accumulator_add(struct stats_accumulator *accumulator, const struct stats_field *field,
                           const void *elements, uint64_t count);
void stats_accumulator_join(struct stats_accumulator *accumulator,
                            const struct stats_accumulator *other);

/* Counts the distinct values and frees their memory. Nothing can be added afterwards. */
void stats_accumulator_finalize(struct stats_accumulator *accumulator,
                                const struct stats_field *field);

struct statistics {
    const char *field;
    bool is_integer;
    long double least, most; /* 0 if there are no distinct numbers */
    uint64_t nans, fills, distinct;
    bool has_moments; /* a manifest may lack them */
    struct moments moments;
    struct moments split_moments; /* of all parts of its split; empty without --split */
};
typedef VEC(struct statistics) statistics_list;

struct statistics statistics_of(const struct stats_field *field, const struct stats_counts *counts);
bool statistics_agree(const struct statistics *a, const struct statistics *b);

/* "/path" or "/path[field]", for the caller to free. */
char *statistics_label(const char *path, const struct statistics *statistics);
