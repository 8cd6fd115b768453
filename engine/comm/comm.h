/*
 * The ranks of a merge. A process that no launcher started is a team of one, and needs no MPI.
 * Apart from the accessors, every function here is collective.
 */
#ifndef H5CONCAT_IO_TEAM_H
#define H5CONCAT_IO_TEAM_H

#include "comm/input_set.h"
#include "util/buffer.h"
#include "util/error.h"

bool team_start(bool needs_mpi, struct error *error);
void team_stop(void);

uint32_t team_rank(void);
uint32_t team_size(void);
uint32_t team_node(void);
uint32_t team_rank_on_node(void);
const struct topology *team_topology(void);

static inline bool team_leads(void)
{
    return team_rank() == METADATA_RANK;
}

/* This rank's share of the cores that it may run on. */
unsigned team_cores(void);

/*
 * Ends a local phase that can fail, so that no rank waits for one that gave up. True if all are ok;
 * otherwise all get the error of the lowest rank that is not.
 */
bool team_agree(bool ok, struct error *error);

/* Modulo 2^64. */
void team_sum(uint64_t *values, size_t count);
bool team_any(bool condition);

/* From the metadata rank. */
void team_broadcast(struct buffer *message);

/* What each rank wrote to this one arrives in `inbox`, in order of rank. `to` is emptied. */
struct mail {
    struct buffer *to; /* by rank */
    struct buffer inbox;
};
struct mail mail_new(void);
void mail_exchange(struct mail *mail);
void mail_free(struct mail *mail);
#define AUTO_MAIL __attribute__((cleanup(mail_free)))

/* Replaces `message` by all ranks' messages, joined: on the metadata rank, or on all. */
void team_gather(struct buffer *message);
void team_share(struct buffer *message);

/* Folds every rank's state into that of the metadata rank, along a tree. */
void team_fold(void *state, void (*encode)(const void *state, struct buffer *encoded),
               void (*absorb)(void *state, struct bytes encoded));

#endif
