/*
 * Finds the output rows of rows that follow their events. That is a prefix sum over each event's
 * row count, done so that no rank holds a number for every event.
 *
 * The events are cut into ranges, and each range has an owner. A slice sends that owner a request
 * for each of its events: "I have this many rows of it". The owner sorts the requests by event and
 * slice, and replies with the offset of each in the range. The ranges' totals are then added up on
 * all ranks. Where rows keep their order, a slice requests for whole parts instead.
 */
#pragma once

#include "comm/comm.h"
#include "rows/runs.h"
#include "rows/slice_reader.h"
#include "rows/spill.h"

/* The ranges of a table follow each other by part, and then by event. */
struct event_ranges {
    uint64_t first, per_part;
};

struct event_offsets {
    struct row_map *row_map;
    struct spill_store spill_store;
    uint64_t round_bytes;
    struct event_ranges *tables;
    VEC(uint32_t) range_tables;
    uint64_t *range_starts; /* the first output row of each range */
    uint64_t next_counts;   /* the first range that event_offsets_take_counts has not looked at */
};

void event_offsets_open(struct event_offsets *offsets, struct row_map *row_map, const char *scratch,
                        uint64_t round_bytes);
void event_offsets_close(struct event_offsets *offsets);

void event_offsets_request(const struct event_offsets *offsets, const struct row_mask *mask,
                           struct exchange *exchange);

/* Both are collective. The second sets the part_starts of the tables that have ranges. */
bool event_offsets_deliver(struct event_offsets *offsets, struct exchange *exchange,
                           struct error *error);
bool event_offsets_finalize(struct event_offsets *offsets, struct error *error);

/* The slice's rows that stay, in the order of their output rows. On its owner. */
bool event_offsets_find_rows(struct event_offsets *offsets, const struct row_mask *mask,
                             run_list *runs, struct error *error);

/* Rows of a .seq_cnt, which only the owner of their event range knows. */
struct count_rows {
    const struct table *table; /* NULL once this rank has no more */
    uint64_t output_row;
    struct buffer rows;
};
bool event_offsets_take_counts(struct event_offsets *offsets, struct count_rows *count_rows,
                               struct error *error);

static inline uint64_t event_offsets_counts_left(const struct event_offsets *offsets)
{
    return offsets->range_tables.count - offsets->next_counts;
}
