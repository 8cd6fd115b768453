/*
 * The event table, and the part of it that this rank can search: one input's events at a time, or
 * under --key-scope=global a shard of all. A row here is always a row of the merged table.
 */
#pragma once

#include "keys/join_device.h"
#include "keys/key_datasets.h"
#include "keys/key_reader.h"

/* The result of a search for a key that inputs with a .seq of their own list more than once. */
#define SEVERAL_ROWS (JOIN_NO_ROW - 1)

/* What one input brings. Words, so that the ranks can add them up. */
struct event_source {
    uint64_t first_row, rows;
    uint64_t own_columns, source_columns; /* a bit for each of the key's */
    uint64_t has_seq;
};

typedef VEC(struct join_window) window_list;

struct events {
    const struct plan *plan;
    uint64_t most_bytes;          /* of keys on their way to the table, at one time */
    struct event_source *sources; /* by input */
    enum number_kind clock;       /* holds the bounds of all windows */
    struct join_device join_device;

    uint32_t keys_input, windows_input; /* whose events are held, or NOT_FOUND */
    struct key_rows keys;
    VEC(uint64_t) rows; /* of the keys of a shard */
    window_list windows;
    VEC(uint64_t) borders; /* the first instant of each shard of windows but the first */
};

/* Collective. `input_entries` are those of the inputs that this rank scanned. Close it in any case.
 */
bool events_open(struct events *events, const struct plan *plan,
                 const input_entry_list *input_entries, unsigned threads, uint64_t most_bytes,
                 struct error *error);
void events_close(struct events *events);

/* How many rows of all inputs get their .seq in this way. */
uint64_t events_demand(const struct events *events, enum derivation how);

/* The input that a row comes from. Beyond the table, it is the first or the last. */
uint32_t events_input_of(const struct events *events, int64_t row);

/* All that can be searched for in an input. */
struct row_range events_of(const struct events *events, uint32_t input);

/* Both append, from a range within events_of. */
bool events_read_keys(const struct events *events, struct reader *reader,
                      const struct row_range *range, struct key_rows *keys, struct error *error);
bool events_read_windows(const struct events *events, struct reader *reader,
                         const struct row_range *range, window_list *windows, struct error *error);

/* Builds the table of the keys or the windows that are held. Repeats and overlaps are refused. */
bool events_index(struct events *events, enum derivation how, struct error *error);

/* Reads and indexes the events of one input, unless they are held already. */
bool events_load(struct events *events, struct reader *reader, uint32_t input, enum derivation how,
                 struct error *error);

/* Gives each key, or each instant, a row or JOIN_NO_ROW. */
void events_search(struct events *events, enum derivation how, const uint64_t *words,
                   uint64_t count, uint64_t *rows);
