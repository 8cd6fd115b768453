#include "comm/input_set.h"

#include <assert.h>
#include <string.h>

#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

/* Opening even an empty file costs about as much as reading this many bytes. */
#define OPENING_COST (64 * KIB)

struct rank_list {
    const uint32_t *at;
    uint32_t count;
};

static struct rank_list ranks_that_see(const struct input *input, const struct topology *topology)
{
    if (input->node == EVERY_NODE)
        return (struct rank_list){.at = topology->ranks, .count = topology->rank_count};
    assert(input->node < topology->node_count);
    const uint32_t *start = &topology->node_start[input->node];
    return (struct rank_list){.at = topology->ranks + start[0], .count = start[1] - start[0]};
}

void inputs_share_out(struct input_set *set, const struct topology *topology)
{
    /* A total for each node, and one more for the files that all nodes see. */
    AUTO_FREE double *totals = xcalloc(topology->node_count + 1, sizeof *totals);
    vec_each (input, &set->inputs) {
        double *total = &totals[min_u64(input->node, topology->node_count)];
        input->position = (size_t)(input - set->inputs.at) + max_u64(1, set->earlier_inputs) - 1;
        input->share_start = *total;
        input->share_length = (double)(input->id.size + OPENING_COST);
        *total += input->share_length;
    }
    vec_each (input, &set->inputs) {
        double total = totals[min_u64(input->node, topology->node_count)];
        double share = total / ranks_that_see(input, topology).count;
        input->share_start /= share;
        input->share_length /= share;
    }
}

uint32_t input_reader(const struct input *input, const struct topology *topology, double fraction)
{
    struct rank_list ranks = ranks_that_see(input, topology);
    uint64_t index = (uint64_t)(input->share_start + fraction * input->share_length);
    return ranks.at[min_u64(index, ranks.count - 1)];
}

bool input_is_seen_by(const struct input *input, const struct topology *topology, uint32_t rank)
{
    if (input->node == EVERY_NODE)
        return true;
    struct rank_list ranks = ranks_that_see(input, topology);
    for (uint32_t i = 0; i < ranks.count; i++) {
        if (ranks.at[i] == rank)
            return true;
    }
    return false;
}

uint64_t inputs_bytes(const struct input_set *set)
{
    uint64_t bytes = 0;
    vec_each (input, &set->inputs)
        bytes += input->id.size;
    return bytes;
}

uint32_t input_scan_rank(const struct input *input, const struct topology *topology)
{
    return input_reader(input, topology, 0.5);
}

char *input_group(const struct input *input)
{
    const char *name = path_name(input->path), *end = path_extension(name);
    /* In ocean.nc.0003 the extension is all that tells the files apart. */
    if (end[0] && end[1 + strspn(end + 1, DIGITS)] == '\0')
        end += strlen(end);
    return text_format("/%.*s", (int)(end - name), name);
}

static void input_free(struct input *input)
{
    free(input->path);
    free(input->absolute_path);
    free(input->label);
    free(input->writer);
    free(input->damage);
}

void sets_free(set_list *sets)
{
    vec_each (set, sets) {
        vec_each (input, &set->inputs)
            input_free(input);
        vec_each (input, &set->skipped)
            input_free(input);
        free(set->inputs.at);
        free(set->skipped.at);
        strings_free(&set->earlier_stacks);
        id_table_free(&set->earlier_singles);
        notices_free(&set->notices);
        free(set->output);
        free(set->whole_output);
        free(set->refusal);
    }
    free(sets->at);
}
