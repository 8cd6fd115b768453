/*
 * In a merged file, offsets look like any other numbers. Only its manifest still knows that they
 * count the rows of another dataset, and so would be wrong once those have moved.
 */
#pragma once

#include "layout/layout.h"

/* For the inputs that this rank scanned, once it is known which rows move. */
bool earlier_offsets_check(const struct layout *layout, struct error *error);
