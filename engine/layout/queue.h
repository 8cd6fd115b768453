/* The order in which a rank works through its tasks. */
#pragma once

#include "layout/schedule.h"

/*
 * Tasks arrive array by array, which would have each input opened again for every array. This puts
 * them in the order of their inputs. Relayed tasks come last, and keep their own order.
 */
void queue_sort_by_input(const struct plan *plan, struct buffer *queue);
