/*
 * Finds the places of rows that follow their events, with no rank holding a number for each event.
 * A slice claims room for each of its events, from the rank that keeps that range of events: a bin.
 * That rank sorts the bin's claims, and grants each its start. Where rows keep their order, a slice
 * claims for whole parts instead.
 */
#ifndef H5CONCAT_IO_LEDGER_H
#define H5CONCAT_IO_LEDGER_H

#include "comm/comm.h"
#include "rows/runs.h"
#include "rows/slice_reader.h"
#include "rows/spill.h"

/* The bins of a table follow each other by part, and then by event. */
struct bins {
    uint64_t first, per_part;
};

struct ledger {
    struct mapping *mapping;
    struct shelf shelf;
    uint64_t round_bytes;
    struct bins *tables;
    VEC(uint32_t) bin_tables;
    uint64_t *bin_starts; /* the place of each bin's first row */
    uint64_t next_counts; /* the first bin that ledger_take_counts has not looked at */
};

void ledger_open(struct ledger *ledger, struct mapping *mapping, const char *scratch,
                 uint64_t round_bytes);
void ledger_close(struct ledger *ledger);

void ledger_claim(const struct ledger *ledger, const struct sifted *sifted, struct mail *mail);

/* Both are collective. The second sets the part_starts of the tables that have bins. */
bool ledger_deliver(struct ledger *ledger, struct mail *mail, struct error *error);
bool ledger_settle(struct ledger *ledger, struct error *error);

/* The slice's rows that stay, in the order of their places. Once for a slice, on its owner. */
bool ledger_place(struct ledger *ledger, const struct sifted *sifted, run_list *runs,
                  struct error *error);

/* Rows of a .seq_cnt, which only a bin's keeper knows. */
struct counted {
    const struct table *table; /* NULL once this rank has no more */
    uint64_t place;
    struct buffer rows;
};
bool ledger_take_counts(struct ledger *ledger, struct counted *counted, struct error *error);

static inline uint64_t ledger_counts_left(const struct ledger *ledger)
{
    return ledger->bin_tables.count - ledger->next_counts;
}

#endif
