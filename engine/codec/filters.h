/* The pipeline of a dataset: the filters that each chunk passes through on its way into a file. */
#pragma once

#include "util/buffer.h"

enum {
    BUILTIN_FILTERS = 2, /* the rows of filter_table */
    FASTEST = -1,        /* in place of a compression level */
};

/* A filter as a file declares it. The catalog holds a dataset's filters as a run of these. */
struct filter {
    uint64_t id, flags;
    const char *name; /* may be NULL */
    size_t value_count;
    const unsigned *values;
};
void put_filter(struct buffer *filters, const struct filter *filter);
void get_filter(struct bytes *rest, struct filter *filter);

bool filters_have(struct bytes filters, uint64_t id);

/* Those of a dataset's filters that the codec can run, in the order of encoding. */
struct pipeline {
    struct pipeline_step {
        uint32_t row; /* of filter_table */
        uint32_t bit; /* in a chunk's filter mask, where it says that the filter was skipped */
        int level;    /* of compression, as the file declares it */
    } steps[BUILTIN_FILTERS];
    uint32_t step_count;
    uint32_t all;    /* the bits of the steps, and of the filters that only HDF5 can run */
    bool is_builtin; /* it has nothing but steps and Fletcher-32, so any HDF5 library decodes it */
};
struct pipeline pipeline_of(struct bytes filters, size_t element_size);

/* The step of the filter with this id, or NULL. */
const struct pipeline_step *pipeline_find(const struct pipeline *pipeline, uint64_t id);

/* Describes the first filter that this HDF5 library cannot decode, or gives NULL. To be freed. */
char *pipeline_missing_filter(struct bytes filters);
