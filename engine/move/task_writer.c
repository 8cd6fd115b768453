#include "move/task_writer.h"

#include <assert.h>

#include "comm/comm.h"
#include "move/contiguous_writer.h"
#include "move/heap_route.h"
#include "move/serial_writer.h"

struct partial_chunk {
    const struct object_layout *object;
    struct box box; /* as far as it lies within the array */
    uint64_t missing_elements;
    unsigned char values[];
};

void task_writer_free(struct task_writer *writer)
{
    reduction_free(&writer->reduction);
    free(writer->partial);
}

static struct partial_chunk *start_chunk(const struct object_layout *object, const struct box *part)
{
    struct grid grid;
    struct box box, whole;
    grid_over(&grid, part, object->chunk);
    grid_cell(&grid, 0, &box);
    box_set(&whole, object->rank, NULL, object->dims);
    box_intersect(&box, &whole, &box);
    struct partial_chunk *chunk =
        xmalloc(sizeof *chunk + box_volume(&box) * object_stored_size(object));
    *chunk =
        (struct partial_chunk){.object = object, .box = box, .missing_elements = box_volume(&box)};
    return chunk;
}

static void add_part(struct task_writer *writer, struct round *round,
                     const struct object_layout *object, const struct box *part, const void *values)
{
    if (!writer->partial)
        writer->partial = start_chunk(object, part);
    struct partial_chunk *chunk = writer->partial;
    struct box inside;
    assert(chunk->object == object && box_intersect(part, &chunk->box, &inside) &&
           box_equal(&inside, part));
    (void)inside;
    box_copy(chunk->values, &chunk->box, values, part, object_stored_size(object));
    chunk->missing_elements -= box_volume(part);
    if (chunk->missing_elements)
        return;
    chunk_writer_add_values(writer->chunks, object, &chunk->box, chunk->values);
    arena_adopt(&round->memory, chunk);
    writer->partial = NULL;
}

static bool reduce(struct task_writer *writer, struct round *round, const struct round_task *task,
                   struct error *error)
{
    const struct layout *layout = writer->output->layout;
    const struct object_layout *object = &layout->objects[task->task.head.object];
    const struct box *box = &task->task.box;
    struct reduction *reduction = &writer->reduction;
    if (!reduction_add(reduction, &object->ops, box, task->values, object->element_size, error))
        return piece_blame(layout, &task->pieces->piece, error);
    if (!task->task.head.ends_reduction)
        return true;
    if (!reduction_finish(reduction, &object->ops, box, object->element_size, error))
        return piece_blame(layout, &task->pieces->piece, error);
    dataset_checksum_add_box(writer->output->checksums, SUM_AS_WRITTEN, object, box,
                             buffer_bytes(&reduction->result));
    if (!object->chunk)
        return contiguous_writer_write(writer->output, object, box, reduction->result.data, error);
    add_part(writer, round, object, box, reduction->result.data);
    return true;
}

static bool write_task(struct task_writer *writer, struct round *round,
                       const struct round_task *task, struct error *error)
{
    const struct object_layout *object = &writer->output->layout->objects[task->task.head.object];
    switch ((enum route)task->task.head.route) {
    case ROUTE_ENCODE:
        chunk_writer_add_values(writer->chunks, object, &task->task.box, task->values);
        break;
    case ROUTE_COPY: /* its chunks were read straight into the chunk writer */
        break;
    case ROUTE_CONTIGUOUS:
        return contiguous_writer_write(writer->output, object, &task->task.box, task->values,
                                       error);
    case ROUTE_REDUCE:
        return reduce(writer, round, task, error);
    case ROUTE_HEAP:
        add_part(writer, round, object, &task->task.box, task->values);
        break;
    case ROUTE_SERIAL:
        return serial_writer_write(writer->output, task->pieces, error);
    }
    return true;
}

bool task_writer_write(struct task_writer *writer, struct round *round, struct error *error)
{
    if (writer->has_heaps)
        heap_route_write(writer->output, round);
    bool ok = true;
    vec_each (task, &round->tasks)
        ok = ok && write_task(writer, round, task, error);
    struct error later;
    return comm_all_ok(chunk_writer_flush(writer->chunks, ok ? error : &later) && ok, error);
}
