/*
 * Counts the values of each .seq before the output is laid out, since the shape of .seq_cnt depends
 * on them. An input's block of .seq_cnt has the counts for its events, whichever inputs hold the
 * rows, so the blocks in a row are in ascending order.
 */
#ifndef H5CONCAT_IO_COUNTS_H
#define H5CONCAT_IO_COUNTS_H

#include "keys/keys.h"

/* Collective. Fills keys->counts, and replaces all holdings of .seq_cnt by those of the new ones.
 */
bool counts_take(struct keys *keys, struct plan *plan, holding_list *holdings,
                 struct reader *reader, struct error *error);

#endif
