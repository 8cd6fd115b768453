/*
 * The ranks of a merge. A process that no launcher started is a team of one, and needs no MPI.
 * Apart from the accessors, every function here is collective.
 */
#pragma once

#include "comm/input_set.h"
#include "util/buffer.h"
#include "util/error.h"

bool comm_start(bool needs_mpi, struct error *error);
void comm_stop(void);

uint32_t comm_rank(void);
uint32_t comm_size(void);
uint32_t comm_node(void);
uint32_t comm_rank_on_node(void);
const struct topology *comm_topology(void);

static inline bool comm_is_root(void)
{
    return comm_rank() == ROOT_RANK;
}

/* This rank's share of the cores that it may run on. */
unsigned comm_cores(void);

/*
 * Ends a local phase that can fail, so that no rank waits for one that gave up. True if all are ok;
 * otherwise all get the error of the lowest rank that is not.
 */
bool comm_all_ok(bool ok, struct error *error);

/* Modulo 2^64. */
void comm_allreduce_sum(uint64_t *values, size_t count);
bool comm_any(bool condition);

/* From the metadata rank. */
void comm_bcast(struct buffer *message);

/* What each rank wrote to this one arrives in `inbox`, in order of rank. `to` is emptied. */
struct exchange {
    struct buffer *to; /* by rank */
    struct buffer inbox;
};
struct exchange exchange_new(void);
void comm_alltoallv(struct exchange *exchange);
void exchange_free(struct exchange *exchange);
#define AUTO_EXCHANGE __attribute__((cleanup(exchange_free)))

/* Replaces `message` by all ranks' messages, joined: on the metadata rank, or on all. */
void comm_gather(struct buffer *message);
void comm_allgather(struct buffer *message);

/* Folds every rank's state into that of the metadata rank, along a tree. */
void comm_reduce(void *state, void (*encode)(const void *state, struct buffer *encoded),
                 void (*absorb)(void *state, struct bytes encoded));
