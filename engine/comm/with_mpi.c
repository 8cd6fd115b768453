/* The collectives of a build with MPI. No other file calls it. */
#include <assert.h>
#include <limits.h>
#include <mpi.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "comm/launcher.h"
#include "util/arith.h"
#include "util/text.h"

/* MPI's counts and offsets are ints, so a long message goes in pieces. A test sets small ones. */
#ifndef MAX_PIECE_BYTES
#define MAX_PIECE_BYTES ((size_t)1 << 30)
#endif

enum {
    ALIGN_MS = 100,
    MAX_IDLE_MS = 20,
    FINALIZE_SECONDS = 30,
};

static struct {
    MPI_Comm mpi; /* MPI_COMM_NULL in a process that runs without MPI */
    int rank, size;
} comm = {.mpi = MPI_COMM_NULL, .size = 1};

typedef VEC(MPI_Request) request_list;

static void comm_use(MPI_Comm ranks)
{
    struct rank_place place = comm_place_alone();
    comm.mpi = ranks;
    if (ranks != MPI_COMM_NULL) {
        MPI_Comm node;
        MPI_Comm_rank(ranks, &comm.rank);
        MPI_Comm_size(ranks, &comm.size);
        MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
        place.rank = (uint32_t)comm.rank;
        place.size = (uint32_t)comm.size;
        MPI_Allreduce(&place.rank, &place.lowest_rank_here, 1, MPI_UINT32_T, MPI_MIN, node);
        MPI_Allreduce(MPI_IN_PLACE, &place.node_cores, sizeof place.node_cores, MPI_BYTE, MPI_BOR,
                      node);
        MPI_Comm_free(&node);
    }
    comm_set_place(&place);
}

static MPI_Comm before_split;

void comm_split(uint32_t group)
{
    MPI_Comm part;
    before_split = comm.mpi;
    MPI_Comm_split(comm.mpi, (int)group, (int)comm_node(), &part);
    comm_use(part);
}

void comm_rejoin(void)
{
    MPI_Comm part = comm.mpi;
    comm_use(before_split);
    MPI_Comm_free(&part);
}

/* Defaults that the environment, and so mpiexec --mca, overrides. */
static void tune_open_mpi(void)
{
    /* A waiting rank must leave its core to a neighbour's threads. */
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", false);
    /* Probing for networks takes a third of a second, and one node needs none. */
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    if (size && text_equal(size, getenv("OMPI_COMM_WORLD_LOCAL_SIZE"))) {
        setenv("OMPI_MCA_pml", "ob1", false);
        setenv("OMPI_MCA_btl", "self,vader", false);
    }
}

bool comm_start(bool is_alone, struct error *error)
{
    bool is_launched = !is_alone && launcher_speaks_mpi();
    if (is_launched) {
        int provided;
        tune_open_mpi();
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    }
    comm_use(is_launched ? MPI_COMM_WORLD : MPI_COMM_NULL);
    return is_alone || launcher_check_joined(comm_size(), error);
}

static bool is_mpich_over_ucx(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    return strstr(version, "ch4:ucx") != NULL;
}

/*
 * In MPI_Finalize, MPICH has UCX flush each connection that it has sent on, and then waits for the
 * launcher without answering any more. Over TCP a flush needs the peer's answer, so a rank hangs if
 * a peer is done first. None can be once all have sent to all, and have left their last call.
 */
static void align_for_finalize(void)
{
    for (int step = 1; step < comm.size; step++)
        MPI_Sendrecv(NULL, 0, MPI_BYTE, (comm.rank + step) % comm.size, 0, NULL, 0, MPI_BYTE,
                     (comm.rank + comm.size - step) % comm.size, 0, comm.mpi, MPI_STATUS_IGNORE);
    MPI_Barrier(comm.mpi);
    poll(NULL, 0, ALIGN_MS);
}

static int exit_status;

static void give_up_finalizing(int signal_number)
{
    (void)signal_number;
    _exit(exit_status);
}

void comm_stop(int status)
{
    bool has_several_nodes = comm_topology()->node_count > 1;
    comm_forget_place();
    if (comm.mpi == MPI_COMM_NULL)
        return;
    if (has_several_nodes && is_mpich_over_ucx())
        align_for_finalize();
    fflush(NULL);
    exit_status = status;
    signal(SIGALRM, give_up_finalizing);
    alarm(FINALIZE_SECONDS);
    MPI_Finalize();
    alarm(0);
}

bool comm_all_ok(bool ok, struct error *error)
{
    int first_failure = ok ? comm.size : comm.rank;
    if (comm.size == 1)
        return ok;
    MPI_Allreduce(MPI_IN_PLACE, &first_failure, 1, MPI_INT, MPI_MIN, comm.mpi);
    if (first_failure < comm.size)
        MPI_Bcast(error, sizeof *error, MPI_BYTE, first_failure, comm.mpi);
    return ok && first_failure == comm.size;
}

void comm_allreduce_sum(uint64_t *values, size_t count)
{
    assert(count <= INT_MAX);
    if (comm.size > 1)
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, MPI_SUM, comm.mpi);
}

void comm_allreduce_sum_idly(uint64_t *values, size_t count)
{
    if (comm.size == 1)
        return;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, MPI_SUM, comm.mpi, &request);
    for (int is_done = 0, pause_ms = 0; !is_done; pause_ms += pause_ms < MAX_IDLE_MS) {
        poll(NULL, 0, pause_ms);
        MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void comm_bcast(struct buffer *message)
{
    if (comm.size == 1)
        return;
    uint64_t size = message->size;
    MPI_Bcast(&size, 1, MPI_UINT64_T, ROOT_RANK, comm.mpi);
    unsigned char *data = buffer_resize(message, size);
    for (size_t done = 0; done < size; done += MAX_PIECE_BYTES)
        MPI_Bcast(data + done, (int)min_u64(size - done, MAX_PIECE_BYTES), MPI_BYTE, ROOT_RANK,
                  comm.mpi);
}

static void start_transfer(request_list *requests, bool sending, unsigned char *data, size_t size,
                           int peer)
{
    for (size_t done = 0; done < size; done += MAX_PIECE_BYTES) {
        int piece = (int)min_u64(size - done, MAX_PIECE_BYTES);
        vec_append(requests, MPI_REQUEST_NULL);
        if (sending)
            MPI_Isend(data + done, piece, MPI_BYTE, peer, 0, comm.mpi, vec_last(requests));
        else
            MPI_Irecv(data + done, piece, MPI_BYTE, peer, 0, comm.mpi, vec_last(requests));
    }
}

static void wait_for(request_list *requests)
{
    vec_each (request, requests)
        MPI_Wait(request, MPI_STATUS_IGNORE);
    free(requests->at);
}

/*
 * MPI_Alltoallv would need all outgoing messages copied into one buffer of under 2 GiB, and it
 * takes a step for every peer, though most exchanges have bytes for only a few.
 */
void comm_alltoallv(struct exchange *exchange)
{
    AUTO_FREE uint64_t *sizes = xcalloc(comm_size(), sizeof *sizes);
    for (int peer = 0; peer < comm.size; peer++)
        sizes[peer] = exchange->to[peer].size;
    if (comm.size > 1)
        MPI_Alltoall(MPI_IN_PLACE, 1, MPI_UINT64_T, sizes, 1, MPI_UINT64_T, comm.mpi);
    size_t total = 0;
    for (int peer = 0; peer < comm.size; peer++)
        total += sizes[peer];

    request_list requests = {0};
    unsigned char *to = buffer_resize(&exchange->inbox, total);
    for (int peer = 0; peer < comm.size; to += sizes[peer++]) {
        if (peer != comm.rank) {
            start_transfer(&requests, false, to, sizes[peer], peer);
            start_transfer(&requests, true, exchange->to[peer].data, exchange->to[peer].size, peer);
        } else if (sizes[peer]) {
            memcpy(to, exchange->to[peer].data, sizes[peer]);
        }
    }
    wait_for(&requests);
    for (int peer = 0; peer < comm.size; peer++)
        buffer_free(&exchange->to[peer]);
}

/* Where each rank's message starts once all are joined, and then where the last one ends. */
static uint64_t *joined_starts(uint64_t own_size)
{
    uint64_t *starts = xcalloc(comm_size() + 1, sizeof *starts);
    MPI_Allgather(&own_size, 1, MPI_UINT64_T, starts + 1, 1, MPI_UINT64_T, comm.mpi);
    for (int peer = 0; peer < comm.size; peer++)
        starts[peer + 1] += starts[peer];
    return starts;
}

/* Each call of MPI fills one piece of the joined message, from the ranks whose bytes lie in it. */
static void gather(struct buffer *message, bool to_all)
{
    if (comm.size == 1)
        return;
    AUTO_FREE uint64_t *starts = joined_starts(message->size);
    AUTO_FREE int *counts = xcalloc(comm_size(), sizeof *counts);
    AUTO_FREE int *offsets = xcalloc(comm_size(), sizeof *offsets);
    uint64_t total = starts[comm.size];
    bool receives = to_all || comm_is_root();
    struct buffer joined = {0};
    buffer_resize(&joined, receives ? total : 0);

    size_t sent = 0;
    for (uint64_t piece = 0; piece < total; piece += MAX_PIECE_BYTES) {
        for (int peer = 0; peer < comm.size; peer++) {
            uint64_t start = min_u64(max_u64(starts[peer], piece) - piece, MAX_PIECE_BYTES);
            uint64_t end = min_u64(max_u64(starts[peer + 1], piece) - piece, MAX_PIECE_BYTES);
            offsets[peer] = (int)start;
            counts[peer] = (int)(end - start);
        }
        int count = counts[comm.rank];
        const unsigned char *from = count ? message->data + sent : NULL;
        unsigned char *to = receives ? joined.data + piece : NULL;
        if (to_all)
            MPI_Allgatherv(from, count, MPI_BYTE, to, counts, offsets, MPI_BYTE, comm.mpi);
        else
            MPI_Gatherv(from, count, MPI_BYTE, to, counts, offsets, MPI_BYTE, ROOT_RANK, comm.mpi);
        sent += (size_t)count;
    }
    assert(sent == message->size);
    buffer_free(message);
    *message = joined;
}

void comm_gather(struct buffer *message)
{
    gather(message, false);
}

void comm_allgather(struct buffer *message)
{
    gather(message, true);
}

static void send_message(const struct buffer *message, int peer)
{
    uint64_t size = message->size;
    MPI_Send(&size, 1, MPI_UINT64_T, peer, 0, comm.mpi);
    request_list requests = {0};
    start_transfer(&requests, true, message->data, size, peer);
    wait_for(&requests);
}

static void receive_message(struct buffer *message, int peer)
{
    uint64_t size;
    MPI_Recv(&size, 1, MPI_UINT64_T, peer, 0, comm.mpi, MPI_STATUS_IGNORE);
    request_list requests = {0};
    start_transfer(&requests, false, buffer_resize(message, size), size, peer);
    wait_for(&requests);
}

/* A binomial tree. MPI_Reduce needs values of one size, and these grow as they are combined. */
void comm_reduce(void *state, void (*encode)(const void *state, struct buffer *encoded),
                 void (*absorb)(void *state, struct bytes encoded))
{
    static_assert(ROOT_RANK == 0, "the tree ends at rank 0");
    for (int step = 1; step < comm.size; step *= 2) {
        AUTO_BUFFER struct buffer message = {0};
        if (comm.rank % (2 * step) != 0) {
            encode(state, &message);
            send_message(&message, comm.rank - step);
            return;
        }
        if (comm.rank + step < comm.size) {
            receive_message(&message, comm.rank + step);
            absorb(state, buffer_bytes(&message));
        }
    }
}
