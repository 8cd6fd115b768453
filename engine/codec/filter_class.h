/*
 * What a built-in filter implements. HDF5 runs filters on one thread; ours do the same work on any.
 * To add one, write a file that defines a filter_class, and give it a row in filters.c.
 */
#pragma once

#include "codec/filters.h"

/* What a filter knows of the chunk that it works on. */
struct filter_call {
    size_t element_size;
    int level;         /* of compression, or FASTEST */
    size_t plane_size; /* bytes that are alike in a row; a filter may set it for the next one */
    void **state;      /* the filter's own on this thread; starts as NULL */
};

/* Returns the number of bytes written, or 0 if `from` is damaged or `room` is too small. */
typedef size_t filter_function(struct filter_call *call, struct bytes from, unsigned char *to,
                               size_t room);

struct filter_class {
    uint64_t id; /* HDF5's */
    filter_function *decode, *encode;

    /* Reads a file's parameters into `step`, whose bit is set. False leaves the filter to HDF5. */
    bool (*parameters)(const struct filter *filter, size_t element_size,
                       struct pipeline_step *step);

    void (*free_state)(void *state); /* NULL if it keeps none */
};

extern const struct filter_class byte_shuffle_filter, deflate_filter;
extern const struct filter_class *const filter_table[BUILTIN_FILTERS];
