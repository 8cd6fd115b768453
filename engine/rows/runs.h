/* Rows of a slice that are neighbours and stay so. */
#pragma once

#include "util/memory.h"

struct run {
    int64_t key;          /* what it is sorted by: an event, or the output row of its first row */
    uint32_t from, count; /* in the slice */
};
typedef VEC(struct run) run_list;

/* Adds one row, to the last run if it follows that and has its key. */
static inline void runs_add(run_list *runs, int64_t key, uint32_t row)
{
    struct run *last = runs->count ? vec_last(runs) : NULL;
    if (last && last->key == key && last->from + last->count == row)
        last->count++;
    else
        vec_append(runs, (struct run){.key = key, .from = row, .count = 1});
}

/* By key. Runs with equal keys keep their order. */
void runs_sort(run_list *runs);
