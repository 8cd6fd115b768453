#include "layout/task.h"

#include "util/arith.h"

enum route route_of(const struct object_layout *object)
{
    if (object->action == ACTION_REDUCE && !object->has_pointers)
        return ROUTE_REDUCE;
    if (!object->has_pointers)
        return object->chunk ? ROUTE_ENCODE : ROUTE_CONTIGUOUS;
    /* Rows that move do not come chunk by chunk. Only HDF5 makes references and such fills. */
    bool needs_hdf5 = !object->chunk || object->rows_move || object->has_holes ||
                      object->fill.size || object->element->has_references ||
                      object->action != ACTION_PLACE;
    return needs_hdf5 ? ROUTE_SERIAL : ROUTE_HEAP;
}

void put_piece(struct buffer *buffer, const struct layout *layout, const struct piece *piece)
{
    put_struct(buffer, &piece->head, sizeof piece->head);
    put_box(buffer, &piece->box);
    put_struct(buffer, piece->source, (size_t)piece->box.rank * sizeof *piece->source);
    put_struct(buffer, piece->stats,
               layout->objects[piece->head.object].ops.count * sizeof *piece->stats);
}

void get_piece(struct bytes *rest, const struct layout *layout, struct piece *piece)
{
    piece->head = *(const struct piece_head *)get_struct(rest, sizeof piece->head);
    get_box(rest, &piece->box);
    piece->source = get_struct(rest, (size_t)piece->box.rank * sizeof *piece->source);
    piece->stats =
        get_struct(rest, layout->objects[piece->head.object].ops.count * sizeof *piece->stats);
}

void put_task(struct buffer *buffer, struct task_head head, const struct box *box)
{
    put_struct(buffer, &head, sizeof head);
    put_box(buffer, box);
}

void get_task(struct bytes *rest, struct task *task)
{
    task->head = *(const struct task_head *)get_struct(rest, sizeof task->head);
    get_box(rest, &task->box);
}

void piece_source(const struct object_layout *object, const struct piece *piece, struct box *source)
{
    int skip = object_added_axes(object, piece->head.input);
    box_set(source, object->rank - skip, piece->source + skip, piece->box.count + skip);
}

bool piece_blame(const struct layout *layout, const struct piece *piece, struct error *error)
{
    return fail(error, "%s: %s: %s", layout_input(layout, piece->head.input),
                layout->objects[piece->head.object].entry->path, error->text);
}

struct queued_task {
    uint32_t input;
    size_t start, size; /* of a task and its pieces, in the queue */
};

static int compare_queued(const void *left, const void *right)
{
    const struct queued_task *a = left, *b = right;
    return a->input == b->input ? compare_u64(a->start, b->start) : compare_u64(a->input, b->input);
}

/* Consumes a task and its pieces, and returns the input that it goes with. */
static uint32_t pop_task(const struct layout *layout, struct bytes *rest)
{
    struct task task;
    uint32_t input = NOT_FOUND;
    get_task(rest, &task);
    for (uint32_t i = 0; i < task.head.piece_count; i++) {
        struct piece piece;
        get_piece(rest, layout, &piece);
        input = (uint32_t)min_u64(input, piece.head.input);
    }
    return route_is_piecewise(task.head.route) ? NOT_FOUND : input;
}

void tasks_sort_by_input(const struct layout *layout, struct buffer *queue)
{
    AUTO_VEC VEC(struct queued_task) queued = {0};
    for (struct bytes rest = buffer_bytes(queue); rest.size;) {
        size_t start = queue->size - rest.size;
        uint32_t input = pop_task(layout, &rest);
        vec_append(&queued, (struct queued_task){.input = input,
                                                 .start = start,
                                                 .size = queue->size - rest.size - start});
    }
    vec_sort(&queued, compare_queued);

    struct buffer sorted = {0};
    vec_each (task, &queued)
        buffer_append(&sorted, queue->data + task->start, task->size);
    buffer_free(queue);
    *queue = sorted;
}
