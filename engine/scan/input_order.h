/* --sort-by: puts the inputs in the order of the first values of some datasets. */
#pragma once

#include "comm/input_set.h"
#include "options/options.h"

/* Collective. Ties keep their order, an input with no value goes last, and -a's output first. */
bool input_order_sort(const struct options *options, struct input_set *set, struct error *error);
