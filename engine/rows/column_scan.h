/* Reads some columns of one length ahead of the move, in slices that the ranks share out. */
#pragma once

#include "rows/slice_order.h"

struct column_scan {
    struct object_layout *const *columns;
    size_t column_count;

    enum {
        SCAN_ALL_ROWS,
        SCAN_KEPT_ROWS,   /* these two are for filter columns, or for columns that do not move */
        SCAN_OUTPUT_ROWS, /* after the count pass */
    } scope;

    /* `runs` has the rows of the slice that count. Their keys are output rows, or else merged. */
    bool (*visit)(void *context, const struct row_mask *mask, const run_list *runs,
                  struct error *error);
    void *context;
};

/* Collective. The row map needs no more than its layout and its options. */
bool column_scan_run(const struct column_scan *scan, const struct row_inputs *row_inputs,
                     struct event_offsets *event_offsets, struct error *error);
