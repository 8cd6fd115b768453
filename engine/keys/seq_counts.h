/*
 * Computes .seq_cnt: how often each value occurs in a .seq. That is done before the layout, since
 * the dataset's shape depends on it. An input's block has the counts for that input's events,
 * whichever inputs hold the rows, so the merged dataset is in ascending order.
 */
#pragma once

#include "keys/seq_join.h"
#include "layout/task.h"

struct seq_count {
    uint64_t block; /* the .seq_cnt in the high half, and in the low the input that has the event */
    int64_t value;
    uint64_t count;
};
typedef VEC(struct seq_count) seq_count_list;

/* Starts as zeros, and stays so if the plan has no .seq_cnt. */
struct seq_counts {
    seq_count_list list; /* in order, for the inputs that this rank scanned */

    input_entry_list input_entries; /* the scan's, with new ones for each .seq_cnt */
};
void seq_counts_free(struct seq_counts *counts);

/* Collective. */
bool seq_counts_compute(struct seq_counts *counts, struct seq_join *join, struct reader *reader,
                        struct error *error);

/* On the scan rank of the piece's input. */
void seq_counts_fill(const struct seq_counts *counts, struct piece_data *data);
