#include "side_by_side.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "comm/signals.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/last_words.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"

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

/* The merge will make the folders below it. */
static char *nearest_folder(const char *path)
{
    char *folder = path_folder(path);
    if (access(folder, F_OK) == 0 || text_equal(folder, path))
        return folder;
    char *above = nearest_folder(folder);
    free(folder);
    return above;
}

/*
 * Collective. A merge refuses a folder that one of its nodes does not see. A group may be on one
 * node, and would leave the only copy on that node's own disk.
 */
static bool all_nodes_see_folders(const struct input_set *sets, size_t count)
{
    if (comm_topology()->node_count == 1)
        return true;
    AUTO(id_table_free) struct id_table folders = {0};
    AUTO_BUFFER struct buffer probes = {0};
    for (size_t i = 0; comm_is_root() && i < count; i++) {
        AUTO_FREE char *folder = nearest_folder(sets[i].output);
        size_t known = folders.keys.count;
        if (id_table_add(&folders, folder, strlen(folder)) < known)
            continue;
        AUTO_FREE char *name = path_join(folder, "probe");
        AUTO_FREE char *probe = path_temporary(name);
        AUTO_CLOSE int fd = open(probe, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        put_string(&probes, probe);
    }
    comm_bcast(&probes);
    bool is_unseen = false;
    for (struct bytes rest = buffer_bytes(&probes); comm_rank_on_node() == 0 && rest.size;) {
        AUTO_CLOSE int fd = open_fresh(get_string(&rest), O_RDONLY);
        is_unseen |= fd < 0;
    }
    is_unseen = comm_any(is_unseen);
    for (struct bytes rest = buffer_bytes(&probes); comm_is_root() && rest.size;)
        unlink(get_string(&rest));
    return !is_unseen;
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
    return taken > 1 && all_nodes_see_folders(sets, taken) ? taken : 1;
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
    last_words_forget();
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
    signals_hold(false); /* the others may not come, and this one has its last words to say */
    comm_rejoin();
    signals_hold(true);
    log_mute(!comm_is_root());
    tell_in_order(group, count, &said);
    return !comm_any(!ok);
}
