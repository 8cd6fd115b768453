/* Lays an array out from its blocks, on the one rank that has them all. */
#pragma once

#include "layout/layout.h"

/*
 * Sets each block's origin and offsets, and the target's shape, final type and donor. A block that
 * gives the output nothing loses its data.
 */
bool placement_make(struct layout *layout, struct object_layout *object, struct blocks blocks,
                    struct error *error);

/* Tells the other ranks what placement_make found. */
void placement_encode(const struct layout *layout, const struct object_layout *object,
                      struct buffer *message);
void placement_decode(struct layout *layout, struct bytes *rest);

/* Whether stored chunks of this form are chunks of the target, apart from where they lie. */
bool info_supplies_chunks(const struct object_layout *object, const struct object_info *info);

/* Whether a box that moves from `source` consists of whole chunks, in input and output. */
bool box_lines_up(const struct object_layout *object, const hsize_t *chunk, const struct box *box,
                  const hsize_t *source);

struct column_range {
    hsize_t start, length;
};
typedef VEC(struct column_range) column_range_list;

/* The stretches of the last axis that no rule drops. */
void kept_columns(const struct object_layout *object, hsize_t width, column_range_list *kept);
