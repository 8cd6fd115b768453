/*
 * A bucket is whole chunks of one dataset in one part. Rows go to its owner as they are read, in
 * any order, and it is written once it is full.
 */
#ifndef H5CONCAT_MODEL_BUCKETS_H
#define H5CONCAT_MODEL_BUCKETS_H

#include "rows/row_map.h"

struct bucket {
    uint64_t number; /* among those of all datasets and parts */
    uint32_t target, part;
    uint64_t first_place, first_row, rows; /* the row is the part's */
};

/* Gives the mapped datasets the shapes of their largest parts, and drops the hidden ones. */
void buckets_shape_largest(struct mapping *mapping);

/* Call when the storage for those shapes is chosen. All parts share it. */
bool buckets_size(struct mapping *mapping, uint64_t round_bytes, struct error *error);

/* Gives the mapped datasets the shapes and the storage of one part. */
void buckets_shape_part(struct mapping *mapping, uint32_t part);

struct bucket bucket_at(const struct mapping *mapping, const struct column *column, uint64_t place);
uint32_t bucket_owner(const struct mapping *mapping, const struct bucket *bucket,
                      uint32_t rank_count);

#endif
