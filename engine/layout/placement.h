/* Lays an array out from its blocks, on the one rank that has them all. */
#pragma once

#include "layout/layout.h"

/*
 * Sets each block's origin and offsets, and the object's shape, final type and chunk source. A
 * block that gives the output nothing is marked as having no data. After a failure that sets the
 * object's mismatch, the message lacks its way out; see mismatch.h.
 */
bool placement_make(struct layout *layout, struct object_layout *object, struct blocks blocks,
                    struct error *error);

/* Tells the other ranks what placement_make found. */
void placement_encode(const struct layout *layout, const struct object_layout *object,
                      struct buffer *message);
void placement_decode(struct layout *layout, struct bytes *rest);

/* Whether chunks that are stored as `info` says can be the object's, wherever they lie. */
bool info_supplies_chunks(const struct object_layout *object, const struct object_info *info);

/* Whether a box that moves from `source` consists of whole chunks, in input and output. */
bool box_lines_up(const struct object_layout *object, const hsize_t *chunk, const struct box *box,
                  const hsize_t *source);

struct column_range {
    hsize_t start, length;
};
typedef VEC(struct column_range) column_range_list;

/* The ranges of the last axis that no rule drops. */
void kept_columns(const struct object_layout *object, hsize_t width, column_range_list *kept);
