/*
 * -k and its companions: a .seq in each group, which gives each row its row of the merged event
 * table. Keys plug into a merge at three points: they add datasets to each input's catalog, give
 * those their rules in the plan, and compute their values when the move asks for them. Without -k,
 * they only look for keys that the merge would spoil.
 */
#pragma once

#include "keys/seq_counts.h"
#include "move/piece_read.h"

/* Starts as zeros. It points into itself, so it must stay where it is. */
struct keys {
    const input_entry_list *input_entries; /* to lay out: the scan's, but for those of .seq_cnt */
    struct seq_join join;
    struct seq_counts counts;
};
void keys_free(struct keys *keys);

/* After plan_build. Makes each .seq shift with the event table, and refuses rules that conflict. */
bool keys_plan(struct plan *plan, const struct key_options *options, struct error *error);

/* Collective. Finds each input's events, and counts for .seq_cnt. Free the keys in any case. */
bool keys_open(struct keys *keys, const struct plan *plan, const struct key_options *options,
               struct resources resources, struct error *error);

struct value_source keys_value_source(struct keys *keys);
