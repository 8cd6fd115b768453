/* Reads the columns that decide where rows go, since the output's shapes depend on them. */
#pragma once

#include "rows/event_offsets.h"

/*
 * Collective. Completes the row map's events, orders and part_starts, and shortens each slice to
 * the range in which it keeps rows.
 */
bool count_pass_run(const struct row_inputs *row_inputs, struct event_offsets *event_offsets,
                    struct error *error);
