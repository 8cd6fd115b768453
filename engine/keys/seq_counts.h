/*
 * Counts the values of each .seq before the output is laid out, since the shape of .seq_cnt depends
 * on them. An input's block of .seq_cnt has the counts for its events, whichever inputs hold the
 * rows, so the blocks in a row are in ascending order.
 */
#pragma once

#include "keys/keys.h"

/* Collective. Fills keys->counts, and replaces all holdings of .seq_cnt by those of the new ones.
 */
bool seq_counts_compute(struct keys *keys, struct plan *plan, input_entry_list *input_entries,
                        struct reader *reader, struct error *error);
