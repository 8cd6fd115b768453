/* Writes the tasks of a round, each by its route (layout/task.h). */
#pragma once

#include "move/round.h"

/* All but the first three starts as zeros. */
struct task_writer {
    struct output *output;
    struct chunk_writer *chunks;
    bool has_heaps; /* some array takes that route */

    struct reduction reduction;
    struct partial_chunk *partial; /* whose other parts are still to come; or NULL */
};
void task_writer_free(struct task_writer *writer);

/* Collective. */
bool task_writer_write(struct task_writer *writer, struct round *round, struct error *error);
