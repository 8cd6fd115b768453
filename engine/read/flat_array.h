/*
 * Reads boxes of an array that lies unchunked in a file, on any thread. A box is cut into spans:
 * ranges of the file that are short and dense enough to be read in one call and picked from.
 */
#pragma once

#include "hdf5/box.h"

struct flat_array {
    uint64_t address;
    uint64_t row_stride; /* along the first axis; other arrays' rows may lie between */
    bool is_swapped;     /* its bytes are in the other order than its type says */
};

/* One box of it. */
struct flat_read {
    struct box box;
    size_t element_size;
    bool is_swapped;
    uint64_t address; /* of the box's first element */
    uint64_t strides[MAX_RANK];
    hsize_t span_shape[MAX_RANK];
    uint64_t span_count;
};
void flat_read_plan(struct flat_read *read, const struct flat_array *array, const hsize_t *dims,
                    size_t element_size, const struct box *box);

/* Reads one span into its place among the box's `values`. A failure leaves its cause in errno. */
bool flat_read_span(const struct flat_read *read, uint64_t index, int fd, struct buffer *scratch,
                    unsigned char *values);

/* The reverse, into a file that has its full size. It may leave the values swapped. */
bool flat_write_span(const struct flat_read *read, uint64_t index, int fd, struct buffer *scratch,
                     unsigned char *values);

void swap_bytes(unsigned char *values, uint64_t count, size_t element_size);
