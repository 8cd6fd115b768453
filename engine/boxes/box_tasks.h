/* The move's tasks for the datasets that a join to boxes makes, in one part. */
#pragma once

#include "boxes/pair_search.h"
#include "boxes/pair_sort.h"

/* Whole chunks of one dataset. */
struct stretch {
    const struct object_layout *object;
    uint64_t first, rows;
    const unsigned char *values; /* of the whole dataset; NULL if they come from the next */
    struct pair_sort *sort;
};

/* All but the first five start as zeros. */
struct box_tasks {
    const struct row_map *row_map;
    const struct corners *copied; /* NULL without --boxes-from */
    uint64_t box_count;
    struct point_set *sets;
    size_t set_count;

    struct pair_sort *sorts;       /* by set, from the first round on */
    VEC(struct stretch) stretches; /* this rank's */
    size_t done;
};
void box_tasks_free(struct box_tasks *tasks);

struct task_source box_tasks_source(struct box_tasks *tasks);
