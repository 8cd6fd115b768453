/*
 * One round of the move: as many of a rank's tasks as fit in its buffer, assembled from pieces that
 * it reads itself and pieces that it asks their readers for.
 */
#pragma once

#include "move/copied_chunks.h"

struct round_task {
    struct task task;
    unsigned char *values;     /* its box; NULL if nothing is decoded, or the type is variable */
    struct piece_data *pieces; /* task.head.piece_count of them */
};

/* The first members are set once; the others start as zeros. */
struct round {
    struct piece_reader source;
    struct chunk_copier copier;

    VEC(struct round_task) tasks;
    struct arena memory;
    const struct object_layout *measured; /* the last one of variable length */
    uint64_t measured_bytes;
};

/* Where the tasks of a move come from: the layout's queue, or a feature that makes its own. */
struct task_source {
    /* Begins a pass over the tasks that are wanted. The others are left for another pass. */
    void (*begin)(void *context, task_filter *wanted);
    /*
     * Collective. Gives the round its next tasks, assembled. `left` becomes the share of all ranks'
     * work that remained before the call, so it is 0 once the pass has ended.
     */
    bool (*next_round)(void *context, struct round *round, double *left, struct error *error);
    void *context;
};

/* Takes tasks off the queue until the round is full, and passes over those that are not wanted. */
void round_take(struct round *round, struct bytes *queue, task_filter *wanted);

/* Collective: gives each task its values. */
bool round_assemble(struct round *round, struct error *error);

void round_clear(struct round *round);
