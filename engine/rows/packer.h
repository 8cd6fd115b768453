/* Packs what a slice reader has read into row batches, on all threads. */
#pragma once

#include "rows/row_batch.h"
#include "rows/slice_order.h"

struct packing {
    struct rows rows;
    size_t slice_order;
    struct buffer packed, batches;
};

/* All but the first two members start as zeros. */
struct packer {
    const struct row_inputs *row_inputs;
    struct event_offsets *event_offsets;
    VEC(struct slice_order) slice_orders; /* the last one's slice may go on in the next round */
    VEC(struct packing) packings;
};
void packer_free(struct packer *packer);

/* Collective. Reads a round, and leaves its batches, and some of .seq_cnt, in `packings`. */
bool packer_pack_round(struct packer *packer, struct slice_reader *slice_reader,
                       struct error *error);
void packer_clear(struct packer *packer);
