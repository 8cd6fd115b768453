/*
 * The checksum of each dataset's values, for the manifest and so for --verify.
 *
 * A checksum is the sum of a hash of each element and its position in the output
 * (hdf5/checksum.h). So any rank may add any box in any order, and the ranks' sums are added up at
 * the end. Verification reads the finished file and takes the same sum. It proves only what
 * happened after a value was summed, so each dataset is summed at the earliest site where its
 * values are final. Every site offers what passes through it, and checksum_site_of decides which
 * one counts. A scalar dataset is summed from the layout, when the manifest is built.
 */
#pragma once

#include "layout/object_layout.h"

enum checksum_site {
    SUM_AS_READ,      /* on the reader of each piece, before any exchange or encoding */
    SUM_AS_SENT,      /* rows that move: on their reader, at the positions that they go to */
    SUM_AS_ASSEMBLED, /* tiles with holes: on the owner, which adds the fill values */
    SUM_AS_WRITTEN,   /* reductions, regions and stacked scalars: where they are computed */
    SUM_AS_STORED,    /* chunks that cannot be decoded: their stored bytes */
    SUM_NOWHERE,      /* holes among values of variable length, which no site sees */
};
enum checksum_site checksum_site_of(const struct object_layout *object);

/* Starts as zeros. Words, so that the ranks can add them up. */
struct dataset_checksum {
    uint64_t sum;
    uint64_t gaps; /* if not 0, some values were never summed, and the sum means nothing */
    uint64_t copied_elements, copied_sum; /* of chunks that were decoded and copied, as stored */
};

/*
 * `checksums` is indexed by object. Adds a box of the output if the object is summed at `site`.
 * Values with pointers are packed. Any thread may call it, but not for references.
 */
void dataset_checksum_add_box(struct dataset_checksum *checksums, enum checksum_site site,
                              const struct object_layout *object, const struct box *box,
                              struct bytes values);

/* What that would add, wherever the object is summed. */
uint64_t dataset_checksum_of_box(const struct object_layout *object, const struct box *box,
                                 struct bytes values);

/* Adds a sum that the site took itself. It must be the object's site. */
void dataset_checksum_add_sum(struct dataset_checksum *checksums, enum checksum_site site,
                              const struct object_layout *object, uint64_t sum);

/* What some elements of one input's block add. --reversible so learns each input's checksum. */
struct block_sum {
    uint32_t object, input;
    uint64_t is_of_chunks; /* as they are stored, since they were copied and never decoded */
    uint64_t elements, sum;
};
typedef VEC(struct block_sum) block_sum_list;

/* For qsort: by object, input and form. */
int block_sums_compare(const void *left, const void *right);

/* Joins it to the last one, if they compare equal. `sums` may be NULL. */
void block_sums_add(block_sum_list *sums, struct block_sum sum);
