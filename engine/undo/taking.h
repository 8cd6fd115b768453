/*
 * Finds what the output has of an input's array. Values that the merge leaves as they are can be
 * taken as they are. For all others, it does what the merge did, undoes that as a split will, and
 * compares. So no rule and no type needs an argument of its own for why it can be undone.
 */
#pragma once

#include "layout/layout.h"
#include "undo/bands.h"

/* Collective. Returns each block that the output has to the rank that scanned its input. */
struct own_blocks {
    block_list list;
    struct buffer store;
};
void own_blocks_gather(struct own_blocks *blocks, const struct layout *layout);
void own_blocks_free(struct own_blocks *blocks);

/* All but the first two start as zeros. */
struct taking {
    const struct layout *layout;
    const struct own_blocks *blocks;

    /* Of the array at hand. */
    const struct object_layout *object;
    const struct block *block;
    bool is_verbatim;

    struct reader *reader; /* as the move reads */
    struct buffer shifts, merged, scratch;
};
void taking_free(struct taking *taking);

/* Sets `item->taken`, if the object, which may be NULL, has a box that it may be possible to take.
 */
void taking_begin(struct taking *taking, const struct object_layout *object, uint32_t input,
                  struct item *item);

/* Whether the band's own `values` come back from those that the output has. */
bool taking_prove(struct taking *taking, const struct item *item, const struct box *band,
                  struct bytes values, bool *is_proved, struct error *error);
