/*
 * --key-scope=global: the events of all inputs, divided into a shard for each rank. No rank holds
 * all, and a probe goes to the one that would have its event. Both functions are collective.
 */
#pragma once

#include "comm/comm.h"
#include "keys/join_kind.h"

typedef bool event_sender(struct event_index *index, struct reader *reader,
                          const struct row_range *range, struct exchange *exchange,
                          struct error *error);
typedef void event_receiver(struct event_index *index, struct bytes received);

/* Has every event read and sent by its input's scan rank, in rounds of bounded memory. */
bool global_index_distribute(struct event_index *index, struct reader *reader, event_sender *send,
                             event_receiver *receive, struct error *error);

/* As the index's own search, but in all shards. */
void global_index_search(struct event_index *index, const uint64_t *probes, uint64_t count,
                         uint64_t *rows);
