/* Where each input's events lie in the merged event table, and the device that searches them. */
#pragma once

#include "keys/join_device.h"
#include "keys/key_reader.h"

/* What one input brings. Words, so that the ranks can add them up. */
struct event_source {
    uint64_t first_row, rows;
    uint64_t own_columns, source_columns; /* a bit for each of the key's; see --key-from */
    uint64_t has_seq;
};

/* Starts as zeros. A row here is a row of the merged table. */
struct events {
    const struct plan *plan;
    const struct key_options *options;
    uint64_t most_bytes;          /* of keys on their way to the table, at one time */
    struct event_source *sources; /* by input */
    struct join_device device;
};

/* Collective. */
void events_open(struct events *events, const struct plan *plan, const struct key_options *options,
                 struct resources resources);
void events_close(struct events *events);

/* The catalog's entry for a column of the table, or NOT_FOUND. */
uint32_t events_find_column(const struct events *events, const char *name);

/* How many rows of all inputs get their .seq in this way. */
uint64_t events_demand(const struct events *events, enum derivation how);

/* The input that a row comes from. Beyond the table, it is the first or the last. */
uint32_t events_input_of(const struct events *events, int64_t row);

/* All that can be searched for in an input. */
struct row_range events_of(const struct events *events, uint32_t input);

/* "row 3 of a.h5", to be freed. */
char *events_row_text(const struct events *events, uint64_t row);
