/* A lot is the rows that one task gives to one bucket, as they travel and wait. */
#ifndef H5CONCAT_MODEL_LOT_H
#define H5CONCAT_MODEL_LOT_H

#include "rows/buckets.h"

struct lot_head {
    struct bucket bucket;
    uint64_t size; /* of the whole lot, in bytes */
    uint64_t rows, mark_count;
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
void lots_make(const struct mapping *mapping, const struct rows *rows, const run_list *runs,
               struct buffer *lots);

/* Takes the first lot off `rest`. */
const struct lot_head *get_lot(struct bytes *rest);

/* Both put all the lots of a bucket in order, and return the sum of their checksums. */
uint64_t lots_unpack(const struct target *target, struct bytes lots, unsigned char *values);
uint64_t lots_unpack_flat(const struct target *target, struct bytes lots, struct buffer *flat);

#endif
