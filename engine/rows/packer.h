/* Turns the tasks of a sweep into lots, on all threads. */
#ifndef H5CONCAT_IO_PACKER_H
#define H5CONCAT_IO_PACKER_H

#include "rows/event_offsets.h"
#include "rows/row_batch.h"

/* The places of a slice's rows. */
struct placing {
    run_list runs;
    const struct permutation *order; /* that their keys are still to go through, or NULL */
};

struct packing {
    struct rows rows;
    size_t placing;
    struct buffer flat, lots;
};

/* Starts as {feed, ledger}. */
struct packer {
    const struct feed *feed;
    struct ledger *ledger;
    VEC(struct placing) placings; /* the last one's slice may go on in the next round */
    VEC(struct packing) packings;
};
void packer_free(struct packer *packer);

/* Collective. Reads a round, and leaves its lots, and some of .seq_cnt, in `packings`. */
bool packer_pack_round(struct packer *packer, struct sweep *sweep, struct error *error);
void packer_clear(struct packer *packer);

#endif
