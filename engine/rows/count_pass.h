/* Reads the columns that decide where rows go, since the output's shapes depend on them. */
#ifndef H5CONCAT_IO_HEADCOUNT_H
#define H5CONCAT_IO_HEADCOUNT_H

#include "rows/event_offsets.h"

/*
 * Collective. Completes the mapping's events, orders and part_starts, and shortens each slice to
 * the stretch in which it keeps rows.
 */
bool headcount_take(const struct feed *feed, struct ledger *ledger, struct error *error);

#endif
