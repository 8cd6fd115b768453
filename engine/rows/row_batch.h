/* A lot is the rows that one task gives to one bucket, as they travel and wait. */
#pragma once

#include "rows/buckets.h"

struct row_batch {
    struct bucket bucket;
    uint64_t size; /* of the whole lot, in bytes */
    uint64_t rows, row_index_count;
    uint64_t checksum; /* taken from the rows as they were read */
};

/* Neighbouring rows of a slice, in one column: an array, or flat values (flat.h). */
struct rows {
    const struct column *column;
    uint32_t from, count;
    struct bytes values;
};

/*
 * Appends a lot for each bucket that gets rows. `runs` has their places, in ascending order, and
 * may cover more rows than these. Only flat values take calls to HDF5.
 */
void row_batches_make(const struct row_map *row_map, const struct rows *rows, const run_list *runs,
                      struct buffer *batches);

/* Takes the first lot off `rest`. */
const struct row_batch *get_row_batch(struct bytes *rest);

/* Both put all the lots of a bucket in order, and return the sum of their checksums. */
uint64_t row_batches_unpack(const struct object_layout *object, struct bytes batches,
                            unsigned char *values);
uint64_t row_batches_unpack_packed(const struct object_layout *object, struct bytes batches,
                                   struct buffer *packed);
