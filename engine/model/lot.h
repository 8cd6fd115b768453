/* A lot is the rows that one task gives to one bucket, as they travel and wait. */
#ifndef H5CONCAT_MODEL_LOT_H
#define H5CONCAT_MODEL_LOT_H

#include "model/buckets.h"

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
 * Appends a lot to the message for each bucket's owner. `runs` has their places, in ascending
 * order, and may cover more rows than these.
 */
void lots_make(const struct mapping *mapping, const struct rows *rows, const run_list *runs,
               struct buffer *messages, uint32_t rank_count);

/* Takes the first lot off `rest`. */
const struct lot_head *get_lot(struct bytes *rest);

/* Both put all the lots of a bucket in order, and add them to the target's checksum. */
void lots_unpack(struct target *target, struct bytes lots, unsigned char *values);
void lots_unpack_flat(struct target *target, struct bytes lots, struct buffer *flat);

#endif
