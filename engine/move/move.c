#include "move/move.h"

#include "comm/comm.h"
#include "move/create_objects.h"
#include "move/mpiio_writer.h"
#include "move/round.h"
#include "move/serial_writer.h"
#include "util/log.h"

struct mover {
    struct merge *merge;
    struct output output;
    struct round round;
    struct relay relay;
};

static bool is_contiguous(const struct plan *plan, const struct task *task)
{
    (void)plan;
    return task->head.route == ROUTE_CONTIGUOUS;
}

static bool is_not_contiguous(const struct plan *plan, const struct task *task)
{
    return !is_contiguous(plan, task);
}

static bool is_key(const struct plan *plan, const struct task *task)
{
    return target_is_key(&plan->targets[task->head.target]) && task->head.route != ROUTE_COPY;
}

static bool write_tasks(struct mover *mover, struct error *error)
{
    bool ok = true;
    vec_each (own, &mover->round.tasks) {
        const struct task *task = &own->task;
        struct target *target = &mover->merge->plan.targets[task->head.target];
        if (task->head.route == ROUTE_ENCODE)
            chunks_add_values(mover->round.chunks, target, &task->box, own->values);
        else if (task->head.route == ROUTE_RELAY)
            ok = ok && relay_write(&mover->relay, own->parcels, task->head.ends_fold, error);
        else if (task->head.route == ROUTE_CONTIGUOUS)
            ok = ok && contiguous_write(&mover->output, target, &task->box, own->values, error);
    }
    struct error later;
    return team_agree(chunks_flush(mover->round.chunks, ok ? error : &later) && ok, error);
}

static bool run_dealt_rounds(struct mover *mover, task_filter *wanted, struct error *error)
{
    struct dealer *dealer = mover->merge->reshaper.dealer;
    bool ok = true;
    dealer_expect(dealer, mover->merge->part, wanted);
    for (double left = 1; ok && left > 0;) {
        if (!mover->merge->options->quiet)
            log_progress("merging", 1 - left);
        ok = dealer_fill_round(dealer, &mover->round, &left, error) && write_tasks(mover, error);
        round_clear(&mover->round);
    }
    return ok;
}

static bool run_rounds(struct mover *mover, task_filter *wanted, struct error *error)
{
    if (mover->merge->reshaper.dealer && !run_dealt_rounds(mover, wanted, error))
        return false;
    struct bytes queue = buffer_bytes(&mover->merge->queue);
    for (;;) {
        uint64_t left_and_all[] = {queue.size, mover->merge->queue.size};
        team_sum(left_and_all, COUNT_OF(left_and_all));
        if (left_and_all[0] == 0)
            return true;
        if (!mover->merge->options->quiet)
            log_progress("merging", 1 - (double)left_and_all[0] / (double)left_and_all[1]);

        round_take(&mover->round, &queue, wanted);
        bool ok = round_assemble(&mover->round, error) &&
                  (!mover->output.path || write_tasks(mover, error));
        round_clear(&mover->round);
        if (!ok)
            return false;
    }
}

/* Parallel HDF5 refuses variable-length data, so it gets the file when the rest is done. */
static bool write_output(struct mover *mover, struct error *error)
{
    struct output *output = &mover->output;
    bool ok = output_create(output, error) && skeleton_write(output, error) &&
              run_rounds(mover, is_not_contiguous, error);
    relay_free(&mover->relay);
    ok = output_end_metadata(output, ok, error);
    if (ok && mover->merge->options->contiguous)
        ok = contiguous_close(
            output, contiguous_open(output, error) && run_rounds(mover, is_contiguous, error),
            error);
    return output_close(output, ok, error);
}

static bool check_inputs_unchanged(const struct input_set *set, struct error *error)
{
    bool ok = true;
    for (uint32_t i = 0; ok && i < set->inputs.count; i++) {
        if (input_keeper(&set->inputs.at[i], team_topology()) == team_rank())
            ok = source_is_unchanged(&(struct source){&set->inputs.at[i], .number = i}, error);
    }
    return team_agree(ok, error);
}

static void sum_checksums(struct plan *plan)
{
    AUTO_FREE uint64_t(*sums)[2] = xcalloc(plan->target_count, sizeof *sums);
    for (size_t i = 0; i < plan->target_count; i++) {
        sums[i][0] = plan->targets[i].checksum;
        sums[i][1] = plan->targets[i].checksum_is_partial;
    }
    team_sum(*sums, 2 * plan->target_count);
    for (size_t i = 0; i < plan->target_count; i++) {
        plan->targets[i].checksum = sums[i][0];
        plan->targets[i].checksum_is_partial = sums[i][1] > 0;
    }
}

static void report_devices(struct merge *merge, const struct joiner *joiner)
{
    struct error trouble;
    if (joiner->notice)
        error_set(&trouble, "%s: %s", team_topology()->node_names[team_node()], joiner->notice);
    if (!team_agree(!joiner->notice, &trouble))
        log_notice("%s, so keys were joined on the CPU", trouble.text);
    merge->gpu_ranks = joiner->is_on_gpu;
    team_sum(&merge->gpu_ranks, 1);
}

bool move_values(struct merge *merge, const char *path, bool verifies, struct error *error)
{
    unsigned threads = merge->resources.threads;
    struct mover mover = {merge, .output = {&merge->plan, path, .blocks = &merge->blocks}};
    mover.relay.output = &mover.output;
    mover.round = (struct round){&merge->plan,
                                 reader_new(merge->set, merge->moving_rules, threads),
                                 &merge->keys,
                                 chunks_new(&mover.output, threads),
                                 threads,
                                 merge->resources.round_bytes,
                                 .decodes_copies = verifies};

    bool ok = (path ? write_output(&mover, error) : run_rounds(&mover, is_key, error)) &&
              check_inputs_unchanged(merge->set, error);
    if (ok) {
        sum_checksums(&merge->plan);
        report_devices(merge, &merge->keys.events.joiner);
    }
    chunks_free(mover.round.chunks);
    reader_free(mover.round.reader);
    return ok;
}
