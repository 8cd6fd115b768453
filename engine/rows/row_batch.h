/* A row batch is the rows that one task gives to one bucket, in the form in which they are sent. */
#pragma once

#include "rows/buckets.h"

struct row_batch {
    struct bucket bucket;
    uint64_t size; /* of the whole batch, in bytes */
    uint64_t rows, row_index_count;
    uint64_t checksum; /* taken from the rows as they were read */
};

/* Neighbouring rows of a slice, in one column: an array, or packed values. */
struct rows {
    const struct column *column;
    uint32_t from, count;
    struct bytes values;
};

/*
 * Appends a batch for each bucket that gets rows. `runs` has their output rows, in ascending order,
 * and may cover more rows than these. Only packed values take calls to HDF5.
 */
void row_batches_make(const struct row_map *row_map, const struct rows *rows, const run_list *runs,
                      struct buffer *batches);

/* Takes the first batch off `rest`. */
const struct row_batch *get_row_batch(struct bytes *rest);

/* Both put all the batches of a bucket in order, and return the sum of their checksums. */
uint64_t row_batches_unpack(const struct object_layout *object, struct bytes batches,
                            unsigned char *values);
uint64_t row_batches_unpack_packed(const struct object_layout *object, struct bytes batches,
                                   struct buffer *packed);
