#include "move/move.h"

#include <errno.h>

#include "comm/comm.h"
#include "move/contiguous_writer.h"
#include "move/create_objects.h"
#include "move/serial_writer.h"
#include "util/log.h"

struct mover {
    const struct layout *layout;
    const struct move_request *request;
    struct output output;
    struct round round;
    struct serial_writer serial_writer;
};

/* A pass over the layout's queue, as a task source. */
struct queue_pass {
    struct bytes all, rest;
    task_filter *wanted;
};

static void begin_queue(void *context, task_filter *wanted)
{
    struct queue_pass *pass = context;
    pass->rest = pass->all;
    pass->wanted = wanted;
}

static bool next_queued_round(void *context, struct round *round, double *left, struct error *error)
{
    struct queue_pass *pass = context;
    uint64_t rest_and_all[] = {pass->rest.size, pass->all.size};
    comm_allreduce_sum(rest_and_all, COUNT_OF(rest_and_all));
    *left = rest_and_all[0] ? (double)rest_and_all[0] / (double)rest_and_all[1] : 0;
    if (!rest_and_all[0])
        return true;
    round_take(round, &pass->rest, pass->wanted);
    return round_assemble(round, error);
}

static bool is_any(const struct layout *layout, const struct task *task)
{
    (void)layout, (void)task;
    return true;
}

static bool is_key(const struct layout *layout, const struct task *task)
{
    return object_is_key(&layout->objects[task->head.object]) && task->head.route != ROUTE_COPY;
}

static bool write_tasks(struct mover *mover, struct error *error)
{
    bool ok = true;
    vec_each (own, &mover->round.tasks) {
        const struct task *task = &own->task;
        const struct object_layout *object = &mover->layout->objects[task->head.object];
        if (task->head.route == ROUTE_ENCODE)
            chunk_writer_add_values(mover->round.chunks, object, &task->box, own->values);
        else if (task->head.route == ROUTE_SERIAL)
            ok = ok && serial_writer_write(&mover->serial_writer, own->pieces,
                                           task->head.ends_reduction, error);
        else if (task->head.route == ROUTE_CONTIGUOUS)
            ok = ok &&
                 contiguous_writer_write(&mover->output, object, &task->box, own->values, error);
    }
    struct error later;
    return comm_all_ok(chunk_writer_flush(mover->round.chunks, ok ? error : &later) && ok, error);
}

static bool run_rounds(struct mover *mover, struct task_source tasks, task_filter *wanted,
                       struct error *error)
{
    tasks.begin(tasks.context, wanted);
    for (;;) {
        double left;
        bool ok = tasks.next_round(tasks.context, &mover->round, &left, error);
        if (ok && left > 0 && mover->output.path)
            ok = write_tasks(mover, error);
        round_clear(&mover->round);
        if (!ok || left == 0)
            return ok;
        log_progress("merging", 1 - left);
    }
}

static bool run_pass(struct mover *mover, task_filter *wanted, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(mover->request->more_tasks); i++) {
        struct task_source more = mover->request->more_tasks[i];
        if (more.begin && !run_rounds(mover, more, wanted, error))
            return false;
    }
    struct queue_pass pass = {.all = buffer_bytes(&mover->layout->queue)};
    struct task_source queue = {
        .begin = begin_queue, .next_round = next_queued_round, .context = &pass};
    return run_rounds(mover, queue, wanted, error);
}

static bool embed_annex(const struct output *output, struct embedded_annex *embedded,
                        struct error *error)
{
    const char *name = output->layout->set->output;
    struct annex annex = embedded->earlier;
    uint64_t size = annex.size + annex_writer_pending(&embedded->writer);
    annex.offset = comm_is_root() ? vfd_reserve_bytes(output->file, size) : 0;
    comm_allreduce_sum(&annex.offset, 1);
    if (!annex_check(name, &embedded->earlier, output->fd, annex.offset, error))
        return fail(error, "%s: its origins cannot be copied: %s; check its storage", name,
                    error->text);
    annex_writer_attach(&embedded->writer, output->fd, annex, UINT64_MAX);
    bool ok = annex_writer_finish(&embedded->writer) || output_cannot_write(output, errno, error);
    return comm_all_ok(ok, error);
}

void embedded_annex_free(struct embedded_annex *embedded)
{
    annex_writer_free(&embedded->writer);
}

static bool write_objects(struct mover *mover, struct error *error)
{
    if (!output_create(&mover->output, error))
        return false;
    if (!embed_annex(&mover->output, mover->request->origins, error))
        return false;
    if (!create_objects(&mover->output, error))
        return false;
    contiguous_writer_locate(&mover->output);
    return run_pass(mover, is_any, error);
}

static bool write_output(struct mover *mover, struct error *error)
{
    bool ok = write_objects(mover, error);
    ok = output_end_metadata(&mover->output, ok, error);
    return output_close(&mover->output, ok, error);
}

bool move_values(struct write_result *result, const struct layout *layout,
                 const struct move_request *request, struct error *error)
{
    unsigned threads = layout->resources.threads;
    struct dataset_checksum *checksums = xcalloc(layout->object_count, sizeof *checksums);
    block_sum_list *block_sums = request->sums_blocks ? &result->block_sums : NULL;
    result->checksums = checksums;
    struct mover mover = {.layout = layout,
                          .request = request,
                          .output = {.layout = layout,
                                     .path = request->path,
                                     .checksums = checksums,
                                     .block_sums = block_sums},
                          .serial_writer.output = &mover.output};
    mover.round = (struct round){.source = {.layout = layout,
                                            .reader = scan_new_reader(layout->plan->scan, threads),
                                            .computed = request->computed,
                                            .checksums = checksums,
                                            .block_sums = block_sums},
                                 .chunks = chunk_writer_new(&mover.output, threads),
                                 .decodes_copies = request->decodes_copies};

    bool ok = request->path ? write_output(&mover, error) : run_pass(&mover, is_key, error);
    result->origins = request->origins->writer.annex;
    serial_writer_free(&mover.serial_writer);
    chunk_writer_free(mover.round.chunks);
    reader_free(mover.round.source.reader);
    if (!ok || !inputs_are_unchanged(layout->set, error))
        return false;
    comm_allreduce_sum(&checksums->sum,
                       layout->object_count * sizeof *checksums / sizeof(uint64_t));
    return true;
}

void write_result_free(struct write_result *result)
{
    free(result->checksums);
    free(result->block_sums.at);
}
