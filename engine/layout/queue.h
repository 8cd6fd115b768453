/* The order in which a rank works through its tasks. */
#ifndef H5CONCAT_MODEL_QUEUE_H
#define H5CONCAT_MODEL_QUEUE_H

#include "layout/schedule.h"

/*
 * Tasks arrive array by array, which would have each input opened again for every array. This puts
 * them in the order of their inputs. Relayed tasks come last, and keep their own order.
 */
void queue_sort_by_input(const struct plan *plan, struct buffer *queue);

#endif
