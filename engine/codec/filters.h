/* The filters that a chunk passes through on its way into a file. */
#pragma once

#include "util/buffer.h"

/* An encoded pipeline is a run of these. */
struct filter {
    uint64_t id, flags;
    const char *name; /* may be NULL */
    size_t value_count;
    const unsigned *values;
};
void put_filter(struct buffer *filters, const struct filter *filter);
void get_filter(struct bytes *rest, struct filter *filter);

/* What our own codec makes of a pipeline. Filters are bits, as in a chunk's filter mask. */
struct pipeline {
    uint32_t all;
    uint32_t shuffle, deflate; /* ours: at most a shuffle and then a deflate */
    bool is_builtin;           /* any HDF5 library decodes it */
    int level;
};
struct pipeline pipeline_of(struct bytes filters, size_t element_size);

/* The first filter that this HDF5 library cannot decode, described, or NULL. To be freed. */
char *pipeline_missing_filter(struct bytes filters);
