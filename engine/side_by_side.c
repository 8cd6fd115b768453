#include "side_by_side.h"

#include "comm/comm.h"
#include "util/arith.h"
#include "util/log.h"

/* About a tenth of a second's work for one rank. */
#define SMALL_SET_BYTES (64 * MIB)

/* A group then needs a rank on every node. */
static bool has_private_inputs(const struct input_set *set)
{
    vec_each (input, &set->inputs) {
        if (input->node != EVERY_NODE)
            return true;
    }
    return false;
}

static uint32_t ranks_on(uint32_t node)
{
    return comm_topology()->node_start[node + 1] - comm_topology()->node_start[node];
}

size_t side_by_side_count(const struct options *options, const struct input_set *sets, size_t count)
{
    /* Two names can be one file. Under these, the second merge must find the first one done. */
    if (options->force || options->append || options->dry_run)
        return 1;
    uint64_t fewest_on_node = comm_size(), most = comm_size();
    for (uint32_t node = 0; node < comm_topology()->node_count; node++)
        fewest_on_node = min_u64(fewest_on_node, ranks_on(node));
    size_t taken = 0;
    for (; taken < count && inputs_bytes(&sets[taken]) <= SMALL_SET_BYTES; taken++) {
        most = has_private_inputs(&sets[taken]) ? fewest_on_node : most;
        if (taken >= most)
            break;
    }
    return max_u64(1, taken);
}

static uint32_t own_group(const struct input_set *sets, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (has_private_inputs(&sets[i]))
            return (uint32_t)(comm_rank_on_node() % count);
    }
    uint64_t place = comm_topology()->node_start[comm_node()] + comm_rank_on_node();
    return (uint32_t)(place * count / comm_size());
}

static void tell_in_order(uint32_t group, size_t count, const struct buffer *said)
{
    AUTO_BUFFER struct buffer message = {0};
    if (said->size) {
        put_u64(&message, group);
        put_bytes(&message, buffer_bytes(said));
    }
    comm_gather(&message);
    AUTO_FREE struct bytes *by_group = xcalloc(count, sizeof *by_group);
    for (struct bytes rest = buffer_bytes(&message); rest.size;) {
        uint64_t from = get_u64(&rest);
        by_group[from] = get_bytes(&rest);
    }
    for (size_t i = 0; i < count; i++)
        log_release(by_group[i]);
}

bool side_by_side_merge(const struct options *options, struct input_set *sets, size_t count)
{
    uint32_t group = own_group(sets, count);
    AUTO_BUFFER struct buffer said = {0};
    comm_split(group);
    log_mute(!comm_is_root());
    log_hold(&said);
    const struct merge_request request = merge_request_for(options, &sets[group]);
    bool ok = merge_set(&request);
    log_hold(NULL);
    comm_rejoin();
    log_mute(!comm_is_root());
    tell_in_order(group, count, &said);
    return !comm_any(!ok);
}
