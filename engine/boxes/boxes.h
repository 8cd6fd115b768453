/*
 * --points and --boxes. The join adds datasets without rows to the catalog (box_datasets.h), finds
 * the pairs while the layout is made (pair_search.h), which gives those their shapes, and hands the
 * move their tasks (box_tasks.h). The functions are collective, in the order of their calls, and do
 * nothing without those options.
 */
#pragma once

#include "boxes/box_tasks.h"
#include "rows/rows.h"

/* Starts as zeros. It points into itself, so it must stay where it is. */
struct box_job {
    const struct options *options;
    struct corners corners;
    struct join_device device;
    struct point_set *sets;
    size_t set_count;
    char *scratch;
    struct box_tasks tasks;
};
void boxes_free(struct box_job *boxes);

/* Before the scan. */
bool boxes_open(struct box_job *boxes, const struct options *options, struct error *error);

/* Between rows_open and rows_count, which --inside has a say in. */
bool boxes_build(struct box_job *boxes, struct row_job *rows, struct error *error);

/* Between rows_count and rows_shape. Gives the layout the shapes of the largest parts. */
bool boxes_search(struct box_job *boxes, struct row_job *rows, struct error *error);

/* Gives the layout the shapes of one part, and returns its tasks. */
struct task_source boxes_begin_part(struct box_job *boxes, const struct row_job *rows,
                                    uint32_t part);
