/* The output rows of a slice's rows, once the count pass is done. */
#pragma once

#include "rows/event_offsets.h"

struct slice_order {
    run_list runs;                   /* of the rows that stay; the keys become their output rows */
    const struct permutation *order; /* that their keys are still to go through, or NULL */
};

/* On the slice's owner. `slice_order` starts as zeros. */
bool slice_order_begin(struct slice_order *slice_order, struct event_offsets *event_offsets,
                       const struct row_mask *row_mask, struct error *error);

/* On any thread. The runs then ascend. */
void slice_order_finish(struct slice_order *slice_order);
