/*
 * A block is what one input gives to one array of the output. The rank that scanned the input makes
 * it, and sends it to the one rank that lays out that array.
 */
#pragma once

#include "layout/object_layout.h"

struct block_head {
    uint64_t object;
    uint32_t input;
    uint32_t info; /* NOT_FOUND if it only adds rows that an offset counts, or a gap to fill */
    uint64_t digest;
    uint16_t has_digest;   /* its values are compared with those of blocks in the same place */
    uint16_t guessed_axes; /* how many its origin is for, if they may be the first ones after all */
    uint16_t has_ends, is_faulty;
    uint64_t indexed_axes; /* a bit for each along which `origin` and `whole` still count tiles */
    double first, last;    /* of its values, if they were read and are numbers */
    uint64_t sparse_bytes; /* of what sparse.h has appended to the block */
};

/* The arrays have the output's rank, so a stacked block has a leading axis of length 1. */
struct block {
    struct block_head head;
    hsize_t *source, *origin, *count; /* it moves from `source` in the input to `origin` */
    hsize_t *whole;                   /* what a tile says of the output's shape; 0 for nothing */
    struct field_stats *stats;        /* by op */
    struct bytes sparse;
};
typedef VEC(struct block) block_list;

/* One array's blocks, by input. */
struct blocks {
    struct block *at;
    size_t count;
};

/* Appends a blank block to a message. It can be filled in until the message grows again. */
struct block block_append(struct buffer *message, const struct object_layout *object);

/* Stores the head of the block that was appended last. */
void block_seal(const struct block *block);

/* Appends a copy to a message. */
void block_copy(struct buffer *message, const struct object_layout *object,
                const struct block *block);

/* The blocks of a message, by object and input. They point into it. */
void blocks_decode(const struct object_layout *objects, const struct buffer *message,
                   block_list *blocks);

/* The run of `all` that belongs to one object. */
struct blocks blocks_of(const block_list *all, uint32_t object);

static inline bool block_has_data(const struct block *block)
{
    return block->head.info != NOT_FOUND;
}
