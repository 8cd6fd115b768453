#include "comm/input_set.h"

#include <string.h>

#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

/* Opening even an empty file costs about as much as reading this many bytes. */
#define OPENING_COST (64 * KIB)

static uint32_t crew_of(const struct input *input, const struct topology *topology,
                        const uint32_t **ranks)
{
    bool shared = input->node == EVERY_NODE;
    uint32_t first = shared ? 0 : topology->node_start[input->node];
    *ranks = topology->ranks + first;
    return (shared ? topology->rank_count : topology->node_start[input->node + 1]) - first;
}

void inputs_share_out(struct input_set *set, const struct topology *topology)
{
    /* A line for each node, and one more for the files that all of them see. */
    AUTO_FREE double *lengths = xcalloc(topology->node_count + 1, sizeof *lengths);
    vec_each (input, &set->inputs) {
        double *length = &lengths[min_u64(input->node, topology->node_count)];
        input->share_start = *length;
        input->share_length = (double)(input->id.size + OPENING_COST);
        *length += input->share_length;
    }
    vec_each (input, &set->inputs) {
        const uint32_t *ranks;
        double share =
            lengths[min_u64(input->node, topology->node_count)] / crew_of(input, topology, &ranks);
        input->share_start /= share;
        input->share_length /= share;
    }
}

uint32_t input_reader(const struct input *input, const struct topology *topology, double fraction)
{
    const uint32_t *ranks;
    uint32_t count = crew_of(input, topology, &ranks);
    uint64_t place = (uint64_t)(input->share_start + fraction * input->share_length);
    return ranks[min_u64(place, count - 1)];
}

bool input_is_seen_by(const struct input *input, const struct topology *topology, uint32_t rank)
{
    if (input->node == EVERY_NODE)
        return true;
    for (uint32_t i = topology->node_start[input->node]; i < topology->node_start[input->node + 1];
         i++) {
        if (topology->ranks[i] == rank)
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
        free(set->output);
        free(set->refusal);
    }
    free(sets->at);
}
