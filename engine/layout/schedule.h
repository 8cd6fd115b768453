/* Cuts an array into tasks, and chooses their owners and their readers. */
#pragma once

#include "layout/layout.h"
#include "layout/task.h"

/* Appends each task, followed by its pieces, to the queue of its owner. */
void schedule_array(const struct layout *layout, const struct object_layout *object,
                    struct blocks blocks, const struct topology *topology, uint64_t most_bytes,
                    struct buffer *queues);

/* Whole rows of a concatenated array, which their owner is to read. */
struct row_task {
    uint64_t first, rows;
    uint32_t owner, slice;
};
typedef VEC(struct row_task) row_task_list;

/* As schedule_array, for the rows that the caller asks for, in ascending order. */
void schedule_rows(const struct layout *layout, const struct object_layout *object,
                   struct blocks blocks, const struct topology *topology,
                   const row_task_list *tasks, struct buffer *queues);

/* Of its tasks, but for those whose chunks are copied. */
enum route route_of(const struct object_layout *object);

/*
 * Tasks arrive array by array, which would have each input opened again for every array. This puts
 * them in the order of their inputs. Piecewise tasks come last, and keep their own order.
 */
void schedule_sort_by_input(const struct layout *layout, struct buffer *queue);
