/*
 * The events of all inputs, divided among the ranks: keys by their hash, and windows by time. No
 * rank holds all, and a search goes to the one that would have the event. Both are collective.
 */
#pragma once

#include "keys/event_table.h"

bool global_index_load(struct events *events, struct reader *reader, enum derivation how,
                       struct error *error);

/* As events_search, in all shards. */
void global_index_search(struct events *events, enum derivation how, const uint64_t *words,
                         uint64_t count, uint64_t *rows);
