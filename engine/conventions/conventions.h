/*
 * Between scan and plan: makes the inputs agree where each has its own way of saying the same. They
 * are revised (scan/revision.h) to one packing, one epoch and one list of categories, and given the
 * rules that join them along a coordinate.
 */
#pragma once

#include "scan/scan.h"

/*
 * Collective. Only now can the inputs' times be compared, so it may put `set`, which is the scan's,
 * in another order. It then sets `is_reordered`, and the scan is void.
 */
bool conventions_apply(struct scan_result *scan, struct input_set *set,
                       const struct options *options, struct notices *notices, bool *is_reordered,
                       struct error *error);
