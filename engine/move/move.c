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
    struct serial_writer serial_writer;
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
    return object_is_key(&plan->objects[task->head.object]) && task->head.route != ROUTE_COPY;
}

static bool write_tasks(struct mover *mover, struct error *error)
{
    bool ok = true;
    vec_each (own, &mover->round.tasks) {
        const struct task *task = &own->task;
        struct output_object *object = &mover->merge->plan.objects[task->head.object];
        if (task->head.route == ROUTE_ENCODE)
            chunk_writer_add_values(mover->round.chunks, object, &task->box, own->values);
        else if (task->head.route == ROUTE_SERIAL)
            ok = ok && serial_writer_write(&mover->serial_writer, own->pieces,
                                           task->head.ends_reduction, error);
        else if (task->head.route == ROUTE_CONTIGUOUS)
            ok = ok && mpiio_writer_write(&mover->output, object, &task->box, own->values, error);
    }
    struct error later;
    return comm_all_ok(chunk_writer_flush(mover->round.chunks, ok ? error : &later) && ok, error);
}

static bool run_redistributed_rounds(struct mover *mover, task_filter *wanted, struct error *error)
{
    struct redistributor *redistributor = mover->merge->row_job.redistributor;
    bool ok = true;
    redistributor_expect(redistributor, mover->merge->part, wanted);
    for (double left = 1; ok && left > 0;) {
        log_progress("merging", 1 - left);
        ok = redistributor_fill_round(redistributor, &mover->round, &left, error) &&
             write_tasks(mover, error);
        round_clear(&mover->round);
    }
    return ok;
}

static bool run_rounds(struct mover *mover, task_filter *wanted, struct error *error)
{
    if (mover->merge->row_job.redistributor && !run_redistributed_rounds(mover, wanted, error))
        return false;
    struct bytes queue = buffer_bytes(&mover->merge->queue);
    for (;;) {
        uint64_t left_and_all[] = {queue.size, mover->merge->queue.size};
        comm_allreduce_sum(left_and_all, COUNT_OF(left_and_all));
        if (left_and_all[0] == 0)
            return true;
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
    bool ok = output_create(output, error) && create_objects(output, error) &&
              run_rounds(mover, is_not_contiguous, error);
    serial_writer_free(&mover->serial_writer);
    ok = output_end_metadata(output, ok, error);
    if (ok && mover->merge->options->storage.contiguous)
        ok = mpiio_writer_close(
            output, mpiio_writer_open(output, error) && run_rounds(mover, is_contiguous, error),
            error);
    return output_close(output, ok, error);
}

static bool check_inputs_unchanged(const struct input_set *set, struct error *error)
{
    bool ok = true;
    for (uint32_t i = 0; ok && i < set->inputs.count; i++) {
        if (input_scan_rank(&set->inputs.at[i], comm_topology()) == comm_rank())
            ok = input_file_is_unchanged(&(struct input_file){&set->inputs.at[i], .number = i},
                                         error);
    }
    return comm_all_ok(ok, error);
}

static void sum_checksums(struct plan *plan)
{
    AUTO_FREE uint64_t(*sums)[2] = xcalloc(plan->object_count, sizeof *sums);
    for (size_t i = 0; i < plan->object_count; i++) {
        sums[i][0] = plan->objects[i].checksum;
        sums[i][1] = plan->objects[i].checksum_is_partial;
    }
    comm_allreduce_sum(*sums, 2 * plan->object_count);
    for (size_t i = 0; i < plan->object_count; i++) {
        plan->objects[i].checksum = sums[i][0];
        plan->objects[i].checksum_is_partial = sums[i][1] > 0;
    }
}

static void summary_devices(struct merge *merge, const struct join_device *join_device)
{
    struct error trouble;
    if (join_device->notice)
        error_set(&trouble, "%s: %s", comm_topology()->node_names[comm_node()],
                  join_device->notice);
    if (!comm_all_ok(!join_device->notice, &trouble))
        log_notice("%s, so keys were joined on the CPU", trouble.text);
    merge->gpu_ranks = join_device->is_on_gpu;
    comm_allreduce_sum(&merge->gpu_ranks, 1);
}

bool move_values(struct merge *merge, const char *path, bool verifies, struct error *error)
{
    unsigned threads = merge->resources.threads;
    struct mover mover = {merge, .output = {&merge->plan, path, .blocks = &merge->blocks}};
    mover.serial_writer.output = &mover.output;
    mover.round = (struct round){&merge->plan,
                                 reader_new(merge->set, merge->moving_rules, threads),
                                 &merge->keys,
                                 chunk_writer_new(&mover.output, threads),
                                 threads,
                                 merge->resources.round_bytes,
                                 .decodes_copies = verifies};

    bool ok = (path ? write_output(&mover, error) : run_rounds(&mover, is_key, error)) &&
              check_inputs_unchanged(merge->set, error);
    if (ok) {
        sum_checksums(&merge->plan);
        summary_devices(merge, &merge->keys.events.join_device);
    }
    chunk_writer_free(mover.round.chunks);
    reader_free(mover.round.reader);
    return ok;
}
