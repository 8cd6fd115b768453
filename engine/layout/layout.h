/*
 * Plans the output and gives every rank its tasks. Each array has a home: the one rank that gets
 * all its blocks, lays it out and cuts it up. So no rank knows what every input has of every array.
 */
#pragma once

#include "merge_state.h"

/* Collective. The plan's notices end up on the metadata rank. */
bool layout_output(struct merge *merge, struct error *error);

/*
 * Makes the plan that of one part: its shapes, and no checksums yet. Parts take their turn in
 * order, from 0, and each is moved before the next. A merge without --parts has one.
 */
void layout_part(struct merge *merge, uint32_t part);
