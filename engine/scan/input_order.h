/* Puts the inputs in the order of the first values of some datasets, as for --sort-by. */
#pragma once

#include "options/options.h"
#include "read/dataset_reader.h"

/*
 * Collective. Ties keep their order, an input with no value goes last, and -a's output first.
 * `conversions` may be NULL. `has_changed` is set if an input has moved.
 */
bool input_order_sort(const struct options *options, struct input_set *set,
                      const struct conversions *conversions, bool *has_changed,
                      struct error *error);

/* `order` has the present number of the input that is to be first, second, ... True if any moves.
 */
bool input_order_set(struct input_set *set, const uint32_t *order);
