/*
 * One round of the move: as many of a rank's tasks as fit in its buffer, assembled from parts that
 * it reads itself and parts that it asks their readers for.
 */
#pragma once

#include "move/chunk_writer.h"
#include "move/piece_read.h"

struct round_task {
    struct task task;
    unsigned char *values;     /* its box; NULL if nothing is decoded, or the type is variable */
    struct piece_data *pieces; /* task.head.piece_count of them */
};

/* The first members are set once; the others start as zeros. */
struct round {
    struct plan *plan;
    struct reader *reader;
    struct keys *keys;
    struct chunk_writer *chunks; /* takes the chunks that are copied */
    unsigned threads;
    uint64_t most_bytes;
    bool decodes_copies; /* for their checksum */

    VEC(struct round_task) tasks;
    struct arena memory;
    const struct output_object
        *measured; /* the last of a variable type, and what its elements took */
    uint64_t measured_bytes;
};

/* Takes tasks off the queue until the round is full, and passes over those that are not wanted. */
void round_take(struct round *round, struct bytes *queue, task_filter *wanted);

/* Collective: gives each task its values. */
bool round_assemble(struct round *round, struct error *error);

void round_clear(struct round *round);
