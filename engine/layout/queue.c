#include "layout/queue.h"

#include "util/arith.h"

struct queued_task {
    uint32_t input;
    size_t start, size; /* of a task and its parts, in the queue */
};

static int compare_places(const void *left, const void *right)
{
    const struct queued_task *a = left, *b = right;
    return a->input == b->input ? compare_u64(a->start, b->start) : compare_u64(a->input, b->input);
}

/* Consumes a task and its parts, and returns the input that it goes with. */
static uint32_t take_input(const struct plan *plan, struct bytes *rest)
{
    struct task task;
    uint32_t input = NOT_FOUND;
    get_task(rest, &task);
    for (uint32_t i = 0; i < task.head.piece_count; i++) {
        struct piece piece;
        get_piece(rest, plan, &piece);
        input = (uint32_t)min_u64(input, piece.head.input);
    }
    return task.head.route == ROUTE_SERIAL ? NOT_FOUND : input;
}

void queue_sort_by_input(const struct plan *plan, struct buffer *queue)
{
    AUTO_VEC VEC(struct queued_task) places = {0};
    for (struct bytes rest = buffer_bytes(queue); rest.size;) {
        size_t start = queue->size - rest.size;
        uint32_t input = take_input(plan, &rest);
        vec_append(&places, (struct queued_task){input, start, queue->size - rest.size - start});
    }
    vec_sort(&places, compare_places);

    struct buffer sorted = {0};
    vec_each (place, &places)
        buffer_append(&sorted, queue->data + place->start, place->size);
    buffer_free(queue);
    *queue = sorted;
}
