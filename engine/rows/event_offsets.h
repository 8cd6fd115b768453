/*
 * Finds the places of rows that follow their events, with no rank holding a number for each event.
 * A slice claims room for each of its events, from the rank that keeps that range of events: a bin.
 * That rank sorts the bin's claims, and grants each its start. Where rows keep their order, a slice
 * claims for whole parts instead.
 */
#pragma once

#include "comm/comm.h"
#include "rows/runs.h"
#include "rows/slice_reader.h"
#include "rows/spill.h"

/* The bins of a table follow each other by part, and then by event. */
struct event_ranges {
    uint64_t first, per_part;
};

struct event_offsets {
    struct row_map *row_map;
    struct spill_store spill_store;
    uint64_t round_bytes;
    struct event_ranges *tables;
    VEC(uint32_t) range_tables;
    uint64_t *range_starts; /* the place of each bin's first row */
    uint64_t next_counts;   /* the first bin that event_offsets_take_counts has not looked at */
};

void event_offsets_open(struct event_offsets *event_offsets, struct row_map *row_map,
                        const char *scratch, uint64_t round_bytes);
void event_offsets_close(struct event_offsets *event_offsets);

void event_offsets_request(const struct event_offsets *event_offsets,
                           const struct row_mask *row_mask, struct exchange *exchange);

/* Both are collective. The second sets the part_starts of the tables that have bins. */
bool event_offsets_deliver(struct event_offsets *event_offsets, struct exchange *exchange,
                           struct error *error);
bool event_offsets_finalize(struct event_offsets *event_offsets, struct error *error);

/* The slice's rows that stay, in the order of their places. Once for a slice, on its owner. */
bool event_offsets_place(struct event_offsets *event_offsets, const struct row_mask *row_mask,
                         run_list *runs, struct error *error);

/* Rows of a .seq_cnt, which only a bin's keeper knows. */
struct counted {
    const struct table *table; /* NULL once this rank has no more */
    uint64_t output_row;
    struct buffer rows;
};
bool event_offsets_take_counts(struct event_offsets *event_offsets, struct counted *counted,
                               struct error *error);

static inline uint64_t event_offsets_counts_left(const struct event_offsets *event_offsets)
{
    return event_offsets->range_tables.count - event_offsets->next_counts;
}
