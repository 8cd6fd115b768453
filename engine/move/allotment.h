/*
 * Space at the end of the output, which the ranks share out by a prefix sum of what each needs. So
 * the root rank does no more for a thousand chunks than for one.
 */
#pragma once

#include "move/output_file.h"
#include "move/stripes.h"

struct allotment {
    uint64_t offset; /* of this rank's, in the file */
    struct stripe_head head;
};

/* Collective. */
struct allotment allotment_take(struct output *output, uint64_t size);

/* Collective. Takes over extents that fill it in order, for the next output_write_behind. */
void allotment_fill(struct output *output, struct allotment allotment, extent_list *extents);
