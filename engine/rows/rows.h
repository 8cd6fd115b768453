/*
 * The options that choose, order and divide rows. They plug into a merge at two points: they
 * change the shapes in the layout, and give the move the tasks of the datasets whose rows move.
 * row_map.h says where each row goes, and redistribute.h how it gets there. Without those options,
 * nothing here does anything.
 */
#pragma once

#include "rows/redistribute.h"

/* Starts as zeros. It points into itself, so it must stay where it is. */
struct row_job {
    struct row_map row_map;
    struct row_inputs inputs;
    char *scratch;
    struct event_offsets event_offsets;
    struct redistributor *redistributor;
};
void rows_free(struct row_job *rows);

/*
 * These three are collective, and come before layout_schedule. They find the tables, count the rows
 * that stay, and give the layout the shapes of the largest parts. Free the job in any case.
 */
bool rows_open(struct row_job *rows, struct layout *layout, const struct options *options,
               struct value_source computed, struct error *error);
bool rows_count(struct row_job *rows, const struct options *options, struct error *error);
void rows_shape(struct row_job *rows, const struct options *options);

/* After layout_schedule, which chooses the chunks. */
bool rows_size_buckets(struct row_job *rows, struct error *error);

/* Gives the layout the shapes of one part, and returns its tasks. Parts go in order, from 0. */
struct task_source rows_begin_part(struct row_job *rows, uint32_t part);
