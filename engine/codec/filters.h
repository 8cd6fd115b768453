/* The pipeline of a dataset: the filters that each chunk passes through on its way into a file. */
#pragma once

#include <hdf5.h>

#include "util/buffer.h"

/* As registered with The HDF Group. */
enum {
    FILTER_LZF = 32000,
    FILTER_BLOSC = 32001,
    FILTER_LZ4 = 32004,
    FILTER_BITSHUFFLE = 32008,
    FILTER_ZSTD = 32015,
};

enum {
    MAX_BUILTIN_FILTERS = 8,
    MAX_STEPS = 4,
    FASTEST = -1, /* in place of a level of deflate */
    HASTY = -2,   /* the same, but small chunks get the fixed codes, for very many of them */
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

/* From a dataset's creation properties, and into them with further flags. */
bool filters_describe(hid_t creation, struct buffer *filters);
void filters_declare(hid_t creation, struct bytes filters, unsigned flags);

bool filters_have(struct bytes filters, uint64_t id);

/* The mask of those that HDF5 does not bring along. */
uint32_t filters_of_plugins(struct bytes filters);

/* Whether one of them is known to change values. */
bool filters_are_lossy(struct bytes filters);

/* A built-in filter with its parameters. Those that it does not have are 0. */
struct pipeline_step {
    uint32_t row; /* of filter_table */
    uint32_t bit; /* in a chunk's filter mask, where it says that the filter was skipped */
    uint32_t element_size;
    int32_t level;
    uint8_t compressor, shuffle; /* within Blosc and bitshuffle, by their own numbers */
    uint32_t block;              /* bitshuffle's, in elements; 0 for its default */
};

/* Those of a dataset's filters that the codec can run, in the order of encoding. */
struct pipeline {
    struct pipeline_step steps[MAX_STEPS];
    uint32_t step_count;
    uint32_t all;    /* the bits of the steps, and of the filters that only HDF5 can run */
    bool is_builtin; /* it has nothing but steps */
};
struct pipeline pipeline_of(struct bytes filters, size_t element_size);

/* The same for chunks that are to skip the filters of a mask. */
struct pipeline pipeline_skipping(struct bytes filters, size_t element_size, uint32_t mask);

/* The step of the filter with this id, or NULL. */
struct pipeline_step *pipeline_find(struct pipeline *pipeline, uint64_t id);

/* The id of the first step that compresses, or 0. */
uint64_t pipeline_compressor(const struct pipeline *pipeline);

/* The step that writes with a built-in filter as its authors advise. `level` may be NULL. */
struct pipeline_step step_for_writing(uint64_t id, const int64_t *level);

/* Appends the step as a file declares it, for chunks of this size and these elements. */
void put_step(struct buffer *filters, struct pipeline_step step, size_t element_size,
              size_t chunk_bytes);

/* Describes the first filter that neither we nor HDF5 can decode, or gives NULL. To be freed. */
char *pipeline_missing_filter(struct bytes filters);
