/*
 * Applies the mapping: reads the slices, deals their rows to the owners of the buckets, and turns
 * full buckets into tasks that are written like any other. Each row is read once, so those of later
 * parts wait on the shelf.
 */
#pragma once

#include "rows/event_offsets.h"

struct redistributor;

/* Collective. `event_offsets` is that of the headcount. */
struct redistributor *redistributor_new(const struct row_inputs *row_inputs,
                                        struct event_offsets *event_offsets, const char *scratch);
void redistributor_free(struct redistributor *redistributor); /* may be NULL */

/* Says which buckets to write next. The plan must have that part's shapes. */
void redistributor_expect(struct redistributor *redistributor, uint32_t part, task_filter *wanted);

/*
 * Collective. Deals until enough of those are full, and gives them to `round`, assembled. `left` is
 * the share of all ranks' buckets that was still to be written before the call, so 0 at the end.
 */
bool redistributor_fill_round(struct redistributor *redistributor, struct round *round,
                              double *left, struct error *error);
