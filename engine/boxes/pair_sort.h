/*
 * Puts the pairs of one part in order, across the ranks and in bounded memory.
 *
 * The output is cut into buckets of whole chunks. The boxes' counts tell in which box each bucket
 * starts, and a few passes that count by digits tell at which row. So every pair knows its bucket,
 * and is sent once. A bucket's owner sorts it.
 */
#pragma once

#include "boxes/pair_store.h"

/* All but the first five start as zeros. */
struct pair_sort {
    struct pair_store *store;
    uint32_t part;
    uint64_t box_count, bucket_pairs;
    bool is_needed_again; /* by the next part, since the points are whole in each */

    uint64_t *starts;  /* of each box's pairs, and the end */
    uint64_t checksum; /* of the pairs that this rank has finished */
};
void pair_sort_free(struct pair_sort *sort);

/* Collective. Fills `starts`, and brings each bucket to the rank that its number comes round to. */
bool pair_sort_distribute(struct pair_sort *sort, struct error *error);

bool pair_sort_take(struct pair_sort *sort, uint64_t bucket, struct buffer *pairs,
                    struct error *error);

/* On any thread. Turns a bucket's pairs into rows. False unless they are those that `starts` says.
 */
bool pair_sort_finish(struct pair_sort *sort, uint64_t bucket, struct buffer *pairs);
