/*
 * The ranks of a merge, and the collective calls between them, for messages of any size. A process
 * that no launcher started is the only rank, and needs no MPI. Every rank must make the same calls
 * in the same order, from its main thread; only those that describe the ranks are local.
 */
#pragma once

#include <sched.h>

#include "comm/input_set.h"
#include "util/buffer.h"
#include "util/error.h"

/* Starts MPI only under a launcher, and not for a process that `is_alone` in any case. */
bool comm_start(bool is_alone, struct error *error);

/* The work is done by now, so if MPI does not stop, the process ends with this status. */
void comm_stop(int status);

uint32_t comm_rank(void);
uint32_t comm_size(void);
uint32_t comm_node(void);
uint32_t comm_rank_on_node(void);
uint32_t comm_seat(void); /* that, but among the ranks of all groups; it chooses a GPU */
const struct topology *comm_topology(void);

static inline bool comm_is_root(void)
{
    return comm_rank() == ROOT_RANK;
}

/* This rank's share of the cores that it may run on. */
unsigned comm_cores(void);

/* The bytes that its cgroup left each rank at the start, on the poorest node; or NO_LIMIT. */
uint64_t comm_memory(void);

/*
 * Ends a local phase that can fail, so that no rank waits for one that gave up. True if all are ok;
 * otherwise all get the error of the lowest rank that is not.
 */
bool comm_all_ok(bool ok, struct error *error);

/* Modulo 2^64. */
void comm_allreduce_sum(uint64_t *values, size_t count);

/* The same, for ranks that may come far apart. They sleep while they wait, where MPI would spin. */
void comm_allreduce_sum_idly(uint64_t *values, size_t count);

bool comm_any(bool condition);

/* From the root rank. */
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

/* Replaces `message` by all ranks' messages, joined in order of rank: on the root, or on all. */
void comm_gather(struct buffer *message);
void comm_allgather(struct buffer *message);

/* Combines every rank's state into that of the root, in order of rank. */
void comm_reduce(void *state, void (*encode)(const void *state, struct buffer *encoded),
                 void (*absorb)(void *state, struct bytes encoded));

/*
 * Collective. Until comm_rejoin, all calls work on the ranks that gave the same `group`, and those
 * of a node with a lower number come first.
 */
void comm_split(uint32_t group);
void comm_rejoin(void);

/* For comm_start and comm_stop alone. */
struct rank_place {
    uint32_t rank, size, lowest_rank_here;
    cpu_set_t node_cores; /* that any rank of this node may run on */
};
struct rank_place comm_place_alone(void);
void comm_set_place(const struct rank_place *place);
void comm_forget_place(void);
