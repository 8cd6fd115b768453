/*
 * Merges small sets at the same time, each on a group of the ranks. Such a set takes hardly longer
 * on a few ranks than on all, which would mostly wait for their root.
 */
#pragma once

#include "merge.h"

/* Collective. How many of `count` sets, from the first on, can go together; at least 1. */
size_t side_by_side_count(const struct options *options, const struct input_set *sets,
                          size_t count);

/* Collective, for two or more of those. True if all are merged. Messages keep the sets' order. */
bool side_by_side_merge(const struct options *options, struct input_set *sets, size_t count);
