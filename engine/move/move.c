#include "move/move.h"

#include <errno.h>

#include "comm/comm.h"
#include "move/contiguous_writer.h"
#include "move/create_objects.h"
#include "move/plain_objects.h"
#include "move/task_writer.h"
#include "util/log.h"

struct mover {
    const struct layout *layout;
    const struct move_request *request;
    struct output output;
    struct round round;
    struct index_writer indexes;
    struct task_writer writer;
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

static bool run_rounds(struct mover *mover, struct task_source tasks, task_filter *wanted,
                       struct error *error)
{
    tasks.begin(tasks.context, wanted);
    for (;;) {
        double left;
        bool ok = tasks.next_round(tasks.context, &mover->round, &left, error);
        if (ok && left > 0 && mover->output.path)
            ok = task_writer_write(&mover->writer, &mover->round, error);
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

static bool embed_annex(struct output *output, struct embedded_annex *embedded, struct error *error)
{
    const char *name = output->layout->set->output;
    struct annex annex = embedded->earlier;
    uint64_t size = annex.size + annex_writer_pending(&embedded->writer);
    annex.offset = comm_is_root() ? output_reserve(output, size) : 0;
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

static bool begin_objects(struct output *output, struct error *error)
{
    return plain_objects_suffice(output->layout) ? plain_objects_prepare(output, error)
                                                 : create_objects(output, error);
}

static bool end_objects(struct mover *mover, bool ok, struct error *error)
{
    struct output *output = &mover->output;
    if (!output_close_hdf5(output, ok, error))
        return false;
    return output->plain ? plain_objects_write(output, &mover->indexes, error)
                         : index_writer_attach(&mover->indexes, error);
}

static bool write_values(struct mover *mover, struct error *error)
{
    struct output *output = &mover->output;
    if (!output_create(output, error))
        return false;
    if (!comm_all_ok(!comm_is_root() || begin_objects(output, error), error))
        return false;
    if (!embed_annex(output, mover->request->origins, error))
        return false;
    contiguous_writer_locate(output);
    return run_pass(mover, is_any, error) && index_writer_write(&mover->indexes, error);
}

static bool write_output(struct mover *mover, struct error *error)
{
    bool ok = write_values(mover, error);
    ok = comm_is_root() ? end_objects(mover, ok, error) : ok;
    plain_objects_free(&mover->output);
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
                          .indexes.output = &mover.output};
    struct chunk_writer *chunks = chunk_writer_new(&mover.indexes, threads);
    mover.writer = (struct task_writer){.output = &mover.output, .chunks = chunks};
    for_each_object (object, layout)
        mover.writer.has_heaps |= object_is_array(object) && route_of(object) == ROUTE_HEAP;
    mover.round = (struct round){.source = {.layout = layout,
                                            .reader = layout_new_reader(layout, threads),
                                            .computed = request->computed,
                                            .checksums = checksums,
                                            .block_sums = block_sums},
                                 .copier = {.writer = chunks, .decodes = request->decodes_copies}};

    bool ok = request->path ? write_output(&mover, error) : run_pass(&mover, is_key, error);
    result->origins = request->origins->writer.annex;
    task_writer_free(&mover.writer);
    chunk_writer_free(chunks);
    index_writer_free(&mover.indexes);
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
