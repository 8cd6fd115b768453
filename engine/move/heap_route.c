#include "move/heap_route.h"

#include "format/global_heap.h"
#include "move/allotment.h"
#include "util/threads.h"

/* Tasks share their heaps until they have this much, since a heap takes at least 4 KiB. */
#define BATCH_BYTES (256 * KIB)

struct batch {
    struct round_task *first, *end; /* among which others may lie */
    struct heap_writer writer;
    uint64_t size;
};

struct batches {
    const struct layout *layout;
    VEC(struct batch) all;
};

static void divide(struct round *round, struct batches *batches)
{
    size_t size = BATCH_BYTES;
    vec_each (task, &round->tasks) {
        if (task->task.head.route != ROUTE_HEAP)
            continue;
        if (size >= BATCH_BYTES) {
            vec_append(&batches->all, (struct batch){.first = task});
            size = 0;
        }
        vec_last(&batches->all)->end = task + 1;
        size += task->pieces->packed.size;
        const struct object_layout *object = &batches->layout->objects[task->task.head.object];
        task->values = arena_adopt(
            &round->memory, xmalloc(box_volume(&task->task.box) * object_stored_size(object)));
    }
}

/* It measures until the batch has room, and then writes. */
static bool run_batch(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread, (void)error;
    const struct batches *batches = context;
    struct batch *batch = &batches->all.at[index];
    bool is_measured = batch->writer.address != 0;
    if (is_measured)
        batch->writer.bytes = xmalloc(batch->size);
    for (struct round_task *task = batch->first; task < batch->end; task++) {
        if (task->task.head.route != ROUTE_HEAP)
            continue;
        struct bytes packed = buffer_bytes(&task->pieces->packed);
        heap_write(&batch->writer, batches->layout->objects[task->task.head.object].element,
                   box_volume(&task->task.box), &packed, is_measured ? task->values : NULL);
        if (is_measured)
            buffer_free(&task->pieces->packed);
    }
    batch->size = heap_writer_finish(&batch->writer);
    return true;
}

void heap_route_write(struct output *output, struct round *round)
{
    unsigned threads = output->layout->resources.threads;
    struct batches batches = {.layout = output->layout};
    struct error unused;
    divide(round, &batches);
    parallel_for(threads, batches.all.count, run_batch, &batches, &unused);
    uint64_t size = 0;
    vec_each (batch, &batches.all)
        size += batch->size;
    struct allotment allotment = allotment_take(output, size);

    haddr_t address = allotment.offset - output_base(output);
    vec_each (batch, &batches.all) {
        batch->writer = (struct heap_writer){.address = address};
        address += batch->size;
    }
    parallel_for(threads, batches.all.count, run_batch, &batches, &unused);
    AUTO_VEC extent_list extents = {0};
    vec_each (batch, &batches.all)
        vec_append(&extents, extent_of(output_base(output) + batch->writer.address,
                                       batch->writer.bytes, batch->size));
    allotment_fill(output, allotment, &extents);
    free(batches.all.at);
}
