/*
 * A bucket is whole chunks of one dataset in one part. Rows go to its owner as they are read, in
 * any order, and it is written once it is full.
 */
#pragma once

#include "rows/row_map.h"

struct bucket {
    uint64_t number; /* among those of all datasets and parts */
    uint32_t object, part;
    uint64_t first_output_row, first_row, rows; /* the row is the part's */
};

/* Gives the datasets whose rows move their largest parts' shapes, and drops hidden ones. */
void buckets_shape_largest(struct row_map *row_map);

/* Call when the storage for those shapes is chosen. All parts share it. */
bool buckets_size(struct row_map *row_map, uint64_t round_bytes, struct error *error);

/* Gives the datasets whose rows move the shapes and the storage of one part. */
void buckets_shape_part(struct row_map *row_map, uint32_t part);

struct bucket bucket_at(const struct row_map *row_map, const struct column *column,
                        uint64_t output_row);
uint32_t bucket_owner(const struct row_map *row_map, const struct bucket *bucket,
                      uint32_t rank_count);
