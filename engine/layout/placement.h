/* Lays an array out from its blocks, on the one rank that has them all. */
#ifndef H5CONCAT_MODEL_PLACEMENT_H
#define H5CONCAT_MODEL_PLACEMENT_H

#include "layout/block.h"

/*
 * Sets each block's origin and offsets, and the target's shape, final type and donor. A block that
 * gives the output nothing loses its data.
 */
bool placement_make(struct plan *plan, struct target *target, struct blocks blocks,
                    struct error *error);

/* Tells the other ranks what placement_make found. */
void placement_encode(const struct plan *plan, const struct target *target, struct buffer *message);
void placement_decode(struct plan *plan, struct bytes *rest);

/* Whether stored chunks of this form are chunks of the target, apart from where they lie. */
bool form_donates(const struct target *target, const struct form *form);

/* Whether a box that moves from `source` consists of whole chunks, in input and output. */
bool box_lines_up(const struct target *target, const hsize_t *chunk, const struct box *box,
                  const hsize_t *source);

struct stretch {
    hsize_t start, length;
};
typedef VEC(struct stretch) stretch_list;

/* The stretches of the last axis that no rule drops. */
void kept_columns(const struct target *target, hsize_t width, stretch_list *kept);

#endif
