/*
 * What a built-in filter implements. HDF5 runs filters on one thread; ours do the same work on any.
 * To add one, write a file that defines a filter_class, and give it a row in filters.c.
 */
#pragma once

#include "codec/filters.h"

enum {
    MAX_DECLARED_VALUES = 8
};

/* What a filter knows of the chunk that it works on. */
struct filter_call {
    const struct pipeline_step *step;
    size_t plane_size; /* bytes that are alike in a row; a filter may set it for the next one */
    void **state;      /* the filter's own on this thread; starts as NULL */
};

/* Returns the number of bytes written, or 0 if `from` is damaged or `room` is too small. */
typedef size_t filter_function(struct filter_call *call, struct bytes from, unsigned char *to,
                               size_t room);

struct filter_class {
    uint64_t id;      /* HDF5's */
    const char *name; /* NULL if HDF5 has the filter itself */
    bool compresses;
    struct pipeline_step defaults;
    filter_function *decode, *encode;

    /* The rest may be NULL. This reads a file's parameters; false leaves the filter to HDF5. */
    bool (*parameters)(const struct filter *filter, struct pipeline_step *step);

    /* The reverse. Returns how many values it has written. */
    size_t (*declare)(const struct pipeline_step *step, size_t chunk_bytes, unsigned *values);

    void (*free_state)(void *state);
};

extern const struct filter_class bitshuffle_filter, blosc_filter, byte_shuffle_filter,
    deflate_filter, fletcher32_filter, lz4_filter, lzf_filter, zstd_filter;

/* Ends with NULL. */
extern const struct filter_class *const filter_table[MAX_BUILTIN_FILTERS + 1];

static inline unsigned filter_value(const struct filter *filter, size_t index, unsigned otherwise)
{
    return index < filter->value_count ? filter->values[index] : otherwise;
}

/* As `declare`, for a filter whose one parameter is its level. */
static inline size_t declare_level(const struct pipeline_step *step, size_t chunk_bytes,
                                   unsigned *values)
{
    (void)chunk_bytes;
    values[0] = (unsigned)step->level;
    return 1;
}
