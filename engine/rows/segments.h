/*
 * Events that hold their rows of another table by two numbers: the first row, which has the rule
 * offset, and a count. Those rows go where their event does, and each first is made anew. Every
 * rank has all the segments, at 24 bytes each.
 */
#pragma once

#include "rows/column_scan.h"

/* One integer in each row: a whole dataset, or a field of a compound. */
struct segment_column {
    struct object_layout *object;
    int member;
    struct numeric_field field;
};

struct segment {
    uint64_t first;      /* in the held table, from 0 */
    uint64_t output_row; /* of that; UINT64_MAX if its event is dropped */
};

struct segments {
    struct segment_column first, count;
    const struct field_op *offset;    /* of the first */
    const struct object_layout *held; /* a column of the other table */

    /* From segments_place. */
    uint64_t base;                /* what the inputs call the first row: 0 or 1 */
    VEC(struct segment) in_order; /* those with rows, and then one for the end */
    uint64_t *new_firsts;         /* by event, within its part */
};

/* False unless the op is an offset of this kind, with a count that is named or can be guessed. */
bool segments_recognise(const struct layout *layout, struct object_layout *object,
                        const struct field_op *op, struct segments *segments);

/* Before the slices are cut, gives the firsts a type that holds any row. */
void segments_widen(struct layout *layout, struct segments *segments);

/*
 * Collective, once the events have their output rows. Fails unless each held row is in exactly one
 * segment. It sets the part_starts of the held table.
 */
bool segments_place(struct segments *segments, const struct row_inputs *row_inputs,
                    struct event_offsets *event_offsets, struct error *error);

/* The runs of a slice of the held table, in the order of their output rows. */
void segments_find_rows(const struct segments *segments, const struct slice *slice, run_list *runs);

/* Replaces the firsts in these rows of their dataset. */
void segments_renumber(const struct segments *segments, uint64_t first_event, uint64_t count,
                       unsigned char *values);
