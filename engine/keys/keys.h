/* Works out .seq: for each row of a group, the row of the merged event table that it belongs to. */
#pragma once

#include "keys/event_table.h"
#include "layout/parcel.h"

struct seq_request {
    struct row_range range;
    enum derivation how;
    int64_t *seq;
    uint64_t signed_words; /* of its keys, once they are read */
};

/* How often a value occurs in the .seq that a .seq_cnt counts. */
struct seq_count {
    uint64_t object;
    int64_t value;
    uint64_t count;
};
typedef VEC(struct seq_count) seq_count_list;

/* All zeros without -k. */
struct keys {
    struct events events;
    VEC(struct seq_request) requests;
    struct key_rows probes;
    struct buffer matches;
    seq_count_list counts; /* in order, for the events of the inputs that this rank scanned */
};

/* Collective. `input_entries` are those of the inputs that this rank scanned. Free it in any case.
 */
bool keys_open(struct keys *keys, const struct plan *plan, const input_entry_list *input_entries,
               struct reader *reader, unsigned threads, uint64_t most_bytes, struct error *error);
void keys_free(struct keys *keys);

/*
 * These fill `seq`, or a derived parcel, by the time that keys_finish returns. Requests that follow
 * each other in one input share a launch of the join.
 */
bool keys_request(struct keys *keys, struct reader *reader, struct seq_request request,
                  struct error *error);
bool keys_derive(struct keys *keys, struct reader *reader, struct piece_data *data,
                 struct error *error);

/* Collective under --key-scope=global, so call it after a failure too. */
bool keys_finish(struct keys *keys, struct reader *reader, bool ok, struct error *error);
