#include "comm/comm.h"

#include <mpi.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "util/arith.h"
#include "util/text.h"

/* MPI counts are ints, so a long message goes in pieces. */
#define MAX_PIECE_BYTES ((size_t)1 << 30)

static struct {
    bool has_mpi;
    int rank, size;
    uint32_t node, rank_on_node;
    unsigned cores;
    struct topology topology;
} team = {.size = 1};

typedef VEC(MPI_Request) request_list;

uint32_t team_rank(void)
{
    return (uint32_t)team.rank;
}

uint32_t team_size(void)
{
    return (uint32_t)team.size;
}

uint32_t team_node(void)
{
    return team.node;
}

uint32_t team_rank_on_node(void)
{
    return team.rank_on_node;
}

const struct topology *team_topology(void)
{
    return &team.topology;
}

unsigned team_cores(void)
{
    return team.cores;
}

/* Ranks that are not bound see the same cores, and divide them. */
static unsigned share_cores(MPI_Comm node)
{
    cpu_set_t mine, everyones;
    if (sched_getaffinity(0, sizeof mine, &mine) != 0)
        CPU_ZERO(&mine);
    everyones = mine;
    int ranks = 1;
    if (team.has_mpi) {
        MPI_Allreduce(&mine, &everyones, sizeof mine, MPI_BYTE, MPI_BOR, node);
        MPI_Comm_size(node, &ranks);
    }
    return (unsigned)max_u64(
        1, min_u64((uint64_t)CPU_COUNT(&mine), (uint64_t)(CPU_COUNT(&everyones) / ranks)));
}

static void map_nodes(int lowest_rank_here)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    AUTO_BUFFER struct buffer message = {0};
    put_u64(&message, (uint64_t)lowest_rank_here);
    put_string(&message, lowest_rank_here == team.rank ? host : NULL);
    team_share(&message);

    struct topology *map = &team.topology;
    *map = (struct topology){team_size(), 0, xcalloc(team_size(), sizeof(uint32_t)),
                             xcalloc(team_size() + 1, sizeof(uint32_t)),
                             xcalloc(team_size(), sizeof(char *))};
    AUTO_FREE uint32_t *node_of = xcalloc(team_size(), sizeof *node_of);
    AUTO_FREE uint32_t *placed = xcalloc(team_size(), sizeof *placed);
    struct bytes rest = buffer_bytes(&message);
    for (uint32_t rank = 0; rank < team_size(); rank++) {
        uint64_t lowest = get_u64(&rest);
        const char *name = get_string(&rest);
        node_of[rank] = name ? map->node_count++ : node_of[lowest];
        if (name)
            map->node_names[node_of[rank]] = xstrdup(name);
        map->node_start[node_of[rank] + 1]++;
    }
    for (uint32_t node = 0; node < map->node_count; node++)
        map->node_start[node + 1] += map->node_start[node];
    for (uint32_t rank = 0; rank < team_size(); rank++) {
        if (rank == team_rank())
            team.rank_on_node = placed[node_of[rank]];
        map->ranks[map->node_start[node_of[rank]] + placed[node_of[rank]]++] = rank;
    }
    team.node = node_of[team.rank];
}

/* Defaults that the environment, and so mpiexec --mca, overrides. */
static void tune_open_mpi(bool is_launched)
{
    /* A waiting rank must leave its core to a neighbour's threads. */
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", false);
    /* Shared file pointers are not used, and these two keep a file of their own for them. */
    setenv("OMPI_MCA_sharedfp", "^lockedfile,sm", false);
    /* Probing for networks takes a third of a second, and one node needs none. */
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    if (!is_launched || (size && text_equal(size, getenv("OMPI_COMM_WORLD_LOCAL_SIZE")))) {
        setenv("OMPI_MCA_pml", "ob1", false);
        setenv("OMPI_MCA_btl", "self,vader", false);
    }
    if (!is_launched)
        setenv("OMPI_MCA_ess_singleton_isolated", "1", false);
}

bool team_start(bool needs_mpi, struct error *error)
{
    bool is_launched = getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK");
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    if (!is_launched && tasks && !text_equal(tasks, "1")) {
        team.rank = !text_equal(getenv("SLURM_PROCID"), "0");
        return fail(error,
                    "srun started %s tasks without MPI, and each would merge by itself; use srun "
                    "--mpi=pmix, or unset SLURM_STEP_NUM_TASKS if that is meant",
                    tasks);
    }

    MPI_Comm node = MPI_COMM_NULL;
    int lowest_rank_here = 0;
    if (is_launched || needs_mpi) {
        int provided;
        tune_open_mpi(is_launched);
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
        team.has_mpi = true;
        MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
        MPI_Comm_size(MPI_COMM_WORLD, &team.size);
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
        MPI_Allreduce(&team.rank, &lowest_rank_here, 1, MPI_INT, MPI_MIN, node);
    }
    team.cores = share_cores(node);
    if (team.has_mpi)
        MPI_Comm_free(&node);
    map_nodes(lowest_rank_here);
    return true;
}

void team_stop(void)
{
    for (uint32_t node = 0; node < team.topology.node_count; node++)
        free(team.topology.node_names[node]);
    free(team.topology.node_names);
    free(team.topology.node_start);
    free(team.topology.ranks);
    if (team.has_mpi)
        MPI_Finalize();
}

bool team_agree(bool ok, struct error *error)
{
    int first_failure = ok ? team.size : team.rank;
    if (team.size == 1)
        return ok;
    MPI_Allreduce(MPI_IN_PLACE, &first_failure, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first_failure < team.size)
        MPI_Bcast(error, sizeof *error, MPI_BYTE, first_failure, MPI_COMM_WORLD);
    return ok && first_failure == team.size;
}

void team_sum(uint64_t *values, size_t count)
{
    if (team.size > 1)
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
}

bool team_any(bool condition)
{
    uint64_t count = condition;
    team_sum(&count, 1);
    return count > 0;
}

void team_broadcast(struct buffer *message)
{
    if (team.size == 1)
        return;
    uint64_t size = message->size;
    MPI_Bcast(&size, 1, MPI_UINT64_T, METADATA_RANK, MPI_COMM_WORLD);
    unsigned char *data = buffer_resize(message, size);
    for (size_t done = 0; done < size; done += MAX_PIECE_BYTES)
        MPI_Bcast(data + done, (int)min_u64(size - done, MAX_PIECE_BYTES), MPI_BYTE, METADATA_RANK,
                  MPI_COMM_WORLD);
}

static void post(request_list *requests, bool sending, unsigned char *data, size_t size, int peer)
{
    for (size_t done = 0; done < size; done += MAX_PIECE_BYTES) {
        int piece = (int)min_u64(size - done, MAX_PIECE_BYTES);
        vec_append(requests, MPI_REQUEST_NULL);
        if (sending)
            MPI_Isend(data + done, piece, MPI_BYTE, peer, 0, MPI_COMM_WORLD, vec_last(requests));
        else
            MPI_Irecv(data + done, piece, MPI_BYTE, peer, 0, MPI_COMM_WORLD, vec_last(requests));
    }
}

static void wait_for(request_list *requests)
{
    if (requests->count)
        MPI_Waitall((int)requests->count, requests->at, MPI_STATUSES_IGNORE);
    free(requests->at);
}

struct mail mail_new(void)
{
    return (struct mail){.to = xcalloc(team_size(), sizeof(struct buffer))};
}

void mail_exchange(struct mail *mail)
{
    AUTO_FREE uint64_t *sizes = xcalloc(team_size(), sizeof *sizes);
    for (int peer = 0; peer < team.size; peer++)
        sizes[peer] = mail->to[peer].size;
    if (team.size > 1)
        MPI_Alltoall(MPI_IN_PLACE, 1, MPI_UINT64_T, sizes, 1, MPI_UINT64_T, MPI_COMM_WORLD);
    size_t total = 0;
    for (int peer = 0; peer < team.size; peer++)
        total += sizes[peer];

    request_list requests = {0};
    unsigned char *place = buffer_resize(&mail->inbox, total);
    for (int peer = 0; peer < team.size; place += sizes[peer++]) {
        if (peer != team.rank) {
            post(&requests, false, place, sizes[peer], peer);
            post(&requests, true, mail->to[peer].data, mail->to[peer].size, peer);
        } else if (sizes[peer]) {
            memcpy(place, mail->to[peer].data, sizes[peer]);
        }
    }
    wait_for(&requests);
    for (int peer = 0; peer < team.size; peer++)
        buffer_free(&mail->to[peer]);
}

void mail_free(struct mail *mail)
{
    for (int peer = 0; mail->to && peer < team.size; peer++)
        buffer_free(&mail->to[peer]);
    free(mail->to);
    buffer_free(&mail->inbox);
    *mail = (struct mail){0};
}

void team_gather(struct buffer *message)
{
    AUTO_MAIL struct mail mail = mail_new();
    mail.to[METADATA_RANK] = *message;
    mail_exchange(&mail);
    *message = mail.inbox;
    mail.inbox = (struct buffer){0};
}

void team_share(struct buffer *message)
{
    team_gather(message);
    team_broadcast(message);
}

void team_fold(void *state, void (*encode)(const void *state, struct buffer *encoded),
               void (*absorb)(void *state, struct bytes encoded))
{
    for (int step = 1; step < team.size && team.rank % step == 0; step *= 2) {
        bool sending = team.rank % (2 * step) != 0;
        int peer = sending ? team.rank - step : team.rank + step;
        if (peer >= team.size)
            continue;
        AUTO_BUFFER struct buffer message = {0};
        if (sending)
            encode(state, &message);
        uint64_t size = message.size;
        if (sending)
            MPI_Send(&size, 1, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&size, 1, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        request_list requests = {0};
        post(&requests, sending, buffer_resize(&message, size), size, peer);
        wait_for(&requests);
        if (!sending)
            absorb(state, buffer_bytes(&message));
    }
}
