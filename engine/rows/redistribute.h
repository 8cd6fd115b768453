/*
 * Applies the mapping: reads the slices, deals their rows to the owners of the buckets, and turns
 * full buckets into tasks that are written like any other. Each row is read once, so those of later
 * parts wait on the shelf.
 */
#ifndef H5CONCAT_IO_DEALER_H
#define H5CONCAT_IO_DEALER_H

#include "rows/event_offsets.h"

struct dealer;

/* Collective. `ledger` is that of the headcount. */
struct dealer *dealer_new(const struct feed *feed, struct ledger *ledger, const char *scratch);
void dealer_free(struct dealer *dealer); /* may be NULL */

/* Says which buckets to write next. The plan must have that part's shapes. */
void dealer_expect(struct dealer *dealer, uint32_t part, task_filter *wanted);

/*
 * Collective. Deals until enough of those are full, and gives them to `round`, assembled. `left` is
 * the share of all ranks' buckets that was still to be written before the call, so 0 at the end.
 */
bool dealer_fill_round(struct dealer *dealer, struct round *round, double *left,
                       struct error *error);

#endif
