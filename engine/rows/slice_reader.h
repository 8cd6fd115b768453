/* Reads a rank's slices in rounds, and tells which of their rows stay and what their events are. */
#pragma once

#include "move/round.h"
#include "rows/row_map.h"

/* Where the rows come from. */
struct row_inputs {
    struct row_map *row_map;
    struct value_source computed;
    unsigned threads;
    uint64_t round_bytes;
};

enum slice_goal {
    READ_FILTER_COLUMNS,
    READ_ALL,
};

/* A slice, and by row what is known of it. */
struct row_mask {
    const struct slice *slice;
    const struct table *table;
    column_value_list columns; /* its filter columns, until the round ends */
    bool *kept;
    int64_t *events; /* their output rows, in a table with .seq */
};

struct slice_task {
    uint64_t turn;
    const struct column *column;
    uint32_t slice;
    uint64_t first, estimated_bytes;
    struct bytes task;
};

struct slice_reader {
    const struct row_inputs *row_inputs;
    struct round round;
    struct buffer store;
    VEC(struct slice_task) slice_tasks;
    size_t done;
    struct row_mask row_mask;
};

/* The last two may be NULL. */
struct slice_hooks {
    void *context;
    bool (*begin_slice)(void *context, const struct row_mask *row_mask, struct error *error);

    /* It may change the task's values, and they last until the round has ended. */
    void (*add_task)(void *context, const struct row_mask *row_mask, const struct column *column,
                     struct round_task *task);
    bool (*end_round)(void *context, struct error *error);
};

/* Collective. `only` is NULL for all tables. */
void slice_reader_open(struct slice_reader *reader, const struct row_inputs *row_inputs,
                       enum slice_goal goal, const struct table *only);
void slice_reader_close(struct slice_reader *reader);

static inline size_t slice_reader_left(const struct slice_reader *reader)
{
    return reader->slice_tasks.count - reader->done;
}

/* Collective. */
bool slice_reader_round(struct slice_reader *reader, const struct slice_hooks *hooks,
                        struct error *error);
