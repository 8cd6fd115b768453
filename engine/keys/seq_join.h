/* Computes .seq: joins any group's rows with the event table, by the kind of join that applies. */
#pragma once

#include "keys/join_kind.h"

struct seq_request {
    struct row_range range;
    enum derivation how;
    int64_t *seq;
    uint64_t signed_words; /* of its probes, once they are read */
};

/* Starts as zeros. It points into itself, so it must stay where it is. */
struct seq_join {
    struct events events;
    VEC(struct event_index *) indexes; /* one for each kind */
    VEC(struct seq_request) requests;
    struct key_rows probes;
    struct buffer matches;
};

/* Collective. Close it in any case. */
bool seq_join_open(struct seq_join *join, const struct plan *plan,
                   const struct key_options *options, struct resources resources,
                   struct reader *reader, struct error *error);
void seq_join_close(struct seq_join *join);

/*
 * Fills `seq` by the time that seq_join_finish returns. Requests that follow each other in one
 * input share a launch of the join.
 */
bool seq_join_request(struct seq_join *join, struct reader *reader, struct row_range range,
                      enum derivation how, int64_t *seq, struct error *error);

/* Collective under --key-scope=global, so call it after a failure too. */
bool seq_join_finish(struct seq_join *join, struct reader *reader, bool ok, struct error *error);
