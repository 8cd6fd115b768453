/* Where the ranks are. The collectives are in with_mpi.c, or in without_mpi.c. */
#include "comm/comm.h"

#include <unistd.h>

#include "util/arith.h"
#include "util/cgroup.h"

static struct {
    uint32_t rank, size, node, rank_on_node, seat;
    unsigned cores;
    uint64_t memory;
    struct topology topology;
} comm = {.size = 1, .memory = NO_LIMIT};

uint32_t comm_rank(void)
{
    return comm.rank;
}

uint32_t comm_size(void)
{
    return comm.size;
}

uint32_t comm_node(void)
{
    return comm.node;
}

uint32_t comm_rank_on_node(void)
{
    return comm.rank_on_node;
}

uint32_t comm_seat(void)
{
    return comm.seat;
}

const struct topology *comm_topology(void)
{
    return &comm.topology;
}

unsigned comm_cores(void)
{
    return comm.cores;
}

uint64_t comm_memory(void)
{
    return comm.memory;
}

/* Fills the topology. The lowest rank of each node gives its name. */
static void map_nodes(uint32_t lowest_rank_here)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    AUTO_BUFFER struct buffer message = {0};
    put_u64(&message, lowest_rank_here);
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

/* The ranks of a node see the same cores unless they are bound, and have the same cgroup. */
static void share_node(const struct rank_place *place)
{
    const uint32_t *start = &comm.topology.node_start[comm.node];
    uint64_t ranks = start[1] - start[0];
    comm.seat = comm.rank_on_node;
    struct cgroup_limits limits = cgroup_limits();
    cpu_set_t own = comm_place_alone().node_cores;
    uint64_t share = min_u64((uint64_t)CPU_COUNT(&place->node_cores), limits.cores) / ranks;
    comm.cores = (unsigned)max_u64(1, min_u64((uint64_t)CPU_COUNT(&own), share));

    /* Any rank may cut the tasks that another carries out, so all go by the poorest. */
    AUTO_BUFFER struct buffer shares = {0};
    if (limits.free_bytes != NO_LIMIT)
        put_u64(&shares, limits.free_bytes / ranks);
    comm_allgather(&shares);
    for (struct bytes rest = buffer_bytes(&shares); rest.size;)
        comm.memory = min_u64(comm.memory, get_u64(&rest));
}

struct rank_place comm_place_alone(void)
{
    struct rank_place place = {.size = 1};
    sched_getaffinity(0, sizeof place.node_cores, &place.node_cores);
    return place;
}

void comm_set_place(const struct rank_place *place)
{
    comm_forget_place();
    comm.rank = place->rank;
    comm.size = place->size;
    map_nodes(place->lowest_rank_here);
    if (!comm.cores) /* ranks that a later communicator leaves out still use their share */
        share_node(place);
}

void comm_forget_place(void)
{
    for (uint32_t node = 0; node < comm.topology.node_count; node++)
        free(comm.topology.node_names[node]);
    free(comm.topology.node_names);
    free(comm.topology.node_start);
    free(comm.topology.ranks);
    comm.topology = (struct topology){0};
}

bool comm_any(bool condition)
{
    uint64_t count = condition;
    comm_allreduce_sum(&count, 1);
    return count > 0;
}

struct exchange exchange_new(void)
{
    return (struct exchange){.to = xcalloc(comm_size(), sizeof(struct buffer))};
}

void exchange_free(struct exchange *exchange)
{
    for (uint32_t peer = 0; exchange->to && peer < comm.size; peer++)
        buffer_free(&exchange->to[peer]);
    free(exchange->to);
    buffer_free(&exchange->inbox);
    *exchange = (struct exchange){0};
}
