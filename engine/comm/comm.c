#include "comm/comm.h"

#include <assert.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "util/arith.h"
#include "util/text.h"

/* MPI's counts and offsets are ints, so a long message goes in pieces. A test sets small ones. */
#ifndef MAX_PIECE_BYTES
#define MAX_PIECE_BYTES ((size_t)1 << 30)
#endif

static struct {
    MPI_Comm mpi; /* MPI_COMM_NULL in a process that runs without MPI */
    int rank, size;
    uint32_t node, rank_on_node;
    unsigned cores;
    struct topology topology;
} comm = {.mpi = MPI_COMM_NULL, .size = 1};

typedef VEC(MPI_Request) request_list;

MPI_Comm comm_mpi(void)
{
    return comm.mpi;
}

uint32_t comm_rank(void)
{
    return (uint32_t)comm.rank;
}

uint32_t comm_size(void)
{
    return (uint32_t)comm.size;
}

uint32_t comm_node(void)
{
    return comm.node;
}

uint32_t comm_rank_on_node(void)
{
    return comm.rank_on_node;
}

const struct topology *comm_topology(void)
{
    return &comm.topology;
}

unsigned comm_cores(void)
{
    return comm.cores;
}

/* Ranks that are not bound see the same cores, and divide them. */
static unsigned share_cores(MPI_Comm node)
{
    cpu_set_t mine, everyones;
    if (sched_getaffinity(0, sizeof mine, &mine) != 0)
        CPU_ZERO(&mine);
    everyones = mine;
    int ranks = 1;
    if (node != MPI_COMM_NULL) {
        MPI_Allreduce(&mine, &everyones, sizeof mine, MPI_BYTE, MPI_BOR, node);
        MPI_Comm_size(node, &ranks);
    }
    int share = CPU_COUNT(&everyones) / ranks;
    return (unsigned)max_u64(1, min_u64((uint64_t)CPU_COUNT(&mine), (uint64_t)share));
}

/* Fills the topology. The lowest rank of each node gives its name. */
static void map_nodes(int lowest_rank_here)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    AUTO_BUFFER struct buffer message = {0};
    put_u64(&message, (uint64_t)lowest_rank_here);
    put_string(&message, lowest_rank_here == comm.rank ? host : NULL);
    comm_allgather(&message);

    struct topology *map = &comm.topology;
    *map = (struct topology){.rank_count = comm_size(),
                             .ranks = xcalloc(comm_size(), sizeof *map->ranks),
                             .node_start = xcalloc(comm_size() + 1, sizeof *map->node_start),
                             .node_names = xcalloc(comm_size(), sizeof *map->node_names)};
    AUTO_FREE uint32_t *node_of = xcalloc(comm_size(), sizeof *node_of);
    AUTO_FREE uint32_t *placed = xcalloc(comm_size(), sizeof *placed);
    struct bytes rest = buffer_bytes(&message);
    for (uint32_t rank = 0; rank < comm_size(); rank++) {
        uint64_t lowest = get_u64(&rest);
        const char *name = get_string(&rest);
        node_of[rank] = name ? map->node_count++ : node_of[lowest];
        if (name)
            map->node_names[node_of[rank]] = xstrdup(name);
        map->node_start[node_of[rank] + 1]++;
    }
    for (uint32_t node = 0; node < map->node_count; node++)
        map->node_start[node + 1] += map->node_start[node];
    for (uint32_t rank = 0; rank < comm_size(); rank++) {
        if (rank == comm_rank())
            comm.rank_on_node = placed[node_of[rank]];
        map->ranks[map->node_start[node_of[rank]] + placed[node_of[rank]]++] = rank;
    }
    comm.node = node_of[comm.rank];
}

static void free_topology(void)
{
    for (uint32_t node = 0; node < comm.topology.node_count; node++)
        free(comm.topology.node_names[node]);
    free(comm.topology.node_names);
    free(comm.topology.node_start);
    free(comm.topology.ranks);
}

void comm_use(MPI_Comm ranks)
{
    MPI_Comm node = MPI_COMM_NULL;
    int lowest_rank_here = 0;
    comm.mpi = ranks;
    if (ranks != MPI_COMM_NULL) {
        MPI_Comm_rank(ranks, &comm.rank);
        MPI_Comm_size(ranks, &comm.size);
        MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
        MPI_Allreduce(&comm.rank, &lowest_rank_here, 1, MPI_INT, MPI_MIN, node);
    }
    if (!comm.cores) /* ranks that a later communicator leaves out still use their share */
        comm.cores = share_cores(node);
    if (node != MPI_COMM_NULL)
        MPI_Comm_free(&node);
    free_topology();
    map_nodes(lowest_rank_here);
}

/* Defaults that the environment, and so mpiexec --mca, overrides. */
static void tune_open_mpi(void)
{
    /* A waiting rank must leave its core to a neighbour's threads. */
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", false);
    /* Shared file pointers are not used, and these two keep a file of their own for them. */
    setenv("OMPI_MCA_sharedfp", "^lockedfile,sm", false);
    /* Probing for networks takes a third of a second, and one node needs none. */
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    if (size && text_equal(size, getenv("OMPI_COMM_WORLD_LOCAL_SIZE"))) {
        setenv("OMPI_MCA_pml", "ob1", false);
        setenv("OMPI_MCA_btl", "self,vader", false);
    }
}

/* What launchers tell their processes. Inside an mpiexec, Slurm's counts its daemons instead. */
static const struct launcher {
    const char *size, *rank;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    {"PMI_SIZE", "PMI_RANK"},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
};

/* An MPI that does not speak its launcher's protocol makes each process a world of its own. */
static bool check_all_joined(bool is_launched, struct error *error)
{
    const struct launcher *found = NULL;
    AUTO_BUFFER struct buffer names = {0};
    for (const struct launcher *each = launchers; each < launchers + COUNT_OF(launchers); each++) {
        if (!getenv(each->size))
            continue;
        found = found ? found : each;
        buffer_append_text(&names, " ");
        buffer_append_text(&names, each->size);
    }
    int64_t size;
    if (!found || !text_to_integer(getenv(found->size), comm.size + 1, INT32_MAX, &size))
        return true;

    const char *rank = getenv(found->rank);
    comm.rank = rank && !text_equal(rank, "0"); /* so that one process reports */
    AUTO_FREE char *variables = buffer_take_text(&names);
    if (!is_launched)
        return fail(error,
                    "srun started %" PRId64 " tasks without MPI, and each would merge by itself; "
                    "use srun --mpi=pmix, or unset%s if that is meant",
                    size, variables);
    return fail(error,
                "%" PRId64 " processes were started, but MPI joins only %d, so each would merge by "
                "itself; use srun --mpi=pmix or " MPIEXEC_PATH ", or unset%s if that is meant",
                size, comm.size, variables);
}

bool comm_start(struct error *error)
{
    bool is_launched = getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK");
    if (is_launched) {
        int provided;
        tune_open_mpi();
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    }
    comm_use(is_launched ? MPI_COMM_WORLD : MPI_COMM_NULL);
    return check_all_joined(is_launched, error);
}

void comm_stop(void)
{
    free_topology();
    if (comm.mpi != MPI_COMM_NULL)
        MPI_Finalize();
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

bool comm_any(bool condition)
{
    uint64_t count = condition;
    comm_allreduce_sum(&count, 1);
    return count > 0;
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
    if (requests->count)
        MPI_Waitall((int)requests->count, requests->at, MPI_STATUSES_IGNORE);
    free(requests->at);
}

struct exchange exchange_new(void)
{
    return (struct exchange){.to = xcalloc(comm_size(), sizeof(struct buffer))};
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

void exchange_free(struct exchange *exchange)
{
    for (int peer = 0; exchange->to && peer < comm.size; peer++)
        buffer_free(&exchange->to[peer]);
    free(exchange->to);
    buffer_free(&exchange->inbox);
    *exchange = (struct exchange){0};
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
