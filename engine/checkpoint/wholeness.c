#include "checkpoint/wholeness.h"

#include <inttypes.h>

#include "options/file_pattern.h"
#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

/* When each rank last began a file. */
struct beginnings {
    struct id_table ranks;
    VEC(uint64_t) latest_ns;
};

/* The last write to a log says nothing of when it began. That to a later checkpoint will do. */
static void add_beginnings(struct beginnings *beginnings, const set_list *sets,
                           bool are_checkpoints)
{
    vec_each (set, sets) {
        vec_each (input, &set->inputs) {
            uint32_t id = id_table_add(&beginnings->ranks, &input->rank, sizeof input->rank);
            if (id >= beginnings->latest_ns.count)
                vec_append(&beginnings->latest_ns, 0);
            uint64_t born_ns =
                input->born_ns || !are_checkpoints ? input->born_ns : input->id.modified_ns;
            beginnings->latest_ns.at[id] = max_u64(beginnings->latest_ns.at[id], born_ns);
        }
    }
}

/* Files are stamped by a coarse clock, so within one tick the sets' numbers decide. */
static bool have_all_moved_on(const struct beginnings *beginnings, const struct input_set *set)
{
    vec_each (input, &set->inputs) {
        uint32_t id = id_table_find(&beginnings->ranks, &input->rank, sizeof input->rank);
        if (input->writer || id >= beginnings->latest_ns.count ||
            beginnings->latest_ns.at[id] < input->id.modified_ns + !set->is_finished)
            return false;
    }
    return true;
}

/* A step may have more tasks than the job says. A pattern without a rank is for one file. */
static uint64_t files_wanted(const struct options *options, const struct input_set *set,
                             size_t fullest)
{
    const struct input *first = set->inputs.at;
    if (first->rank == NO_RANK)
        return 1;
    if (set->inputs.count == (uint64_t)options->job_tasks)
        return set->inputs.count;
    uint64_t numbered = vec_last(&set->inputs)->rank + 1 - min_u64(first->rank, 1);
    return max_u64(max_u64((uint64_t)options->job_tasks, fullest), numbered);
}

/* Only one of two such files could come back. */
static void refuse_namesakes(struct input_set *set)
{
    for (size_t i = 1; !set->refusal && i < set->inputs.count; i++) {
        const struct input *a = &set->inputs.at[i - 1], *b = a + 1;
        if (a->rank == b->rank)
            set->refusal = text_format("%s and %s are of one rank, so they cannot both be in a "
                                       "checkpoint; give each task's file its own {rank}",
                                       a->label, b->label);
    }
}

void wholeness_deny(struct input_set *checkpoint, const char *reason)
{
    free(checkpoint->output);
    checkpoint->output = path_marked(checkpoint->whole_output, "partial");
    checkpoint->is_partial = true;
    checkpoint->is_finished = false;
    notices_add(&checkpoint->notices, checkpoint->output, "no job will restart from %s, since %s",
                checkpoint->output, reason);
}

void wholeness_judge(const struct options *options, set_list *checkpoints, const set_list *others)
{
    struct beginnings beginnings = {0};
    add_beginnings(&beginnings, checkpoints, true);
    add_beginnings(&beginnings, others, false);
    size_t fullest = 0;
    vec_each (set, checkpoints)
        fullest = max_u64(fullest, set->inputs.count);
    vec_each (set, checkpoints) {
        notices_free(&set->notices); /* of its count, which is judged here */
        set->notices = (struct notices){0};
        refuse_namesakes(set);
        set->is_finished = have_all_moved_on(&beginnings, set);
        set->is_partial = false;
        free(set->output);
        set->output = xstrdup(set->whole_output);
        uint64_t wanted = files_wanted(options, set, fullest);
        AUTO_FREE char *shortage = text_format(
            "it has %s of %" PRIu64 "; if only some tasks write, give their number to --expect",
            label_count(set->inputs.count, "file").text, wanted);
        if (set->inputs.count < wanted)
            wholeness_deny(set, shortage);
        else if (!set->is_finished && (options->job_failed || options->job_step_failed))
            wholeness_deny(set, "its tasks may have been stopped while they wrote it");
    }
    id_table_free(&beginnings.ranks);
    free(beginnings.latest_ns.at);
}
