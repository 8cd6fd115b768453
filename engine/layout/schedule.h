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
