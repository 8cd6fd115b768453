#include "move/round.h"

#include <string.h>

#include "comm/comm.h"
#include "read/rule_match.h"
#include "util/arith.h"

/* The least that a value of unknown size, and the bookkeeping for a chunk, count as. */
#define VARIABLE_ELEMENT_BYTES (2 * KIB)
#define CHUNK_OVERHEAD_BYTES 256

/* Where the reply to a request goes. Only the rank that asked looks inside. */
struct ticket {
    uint64_t rank, task, data;
};

static const struct object_layout *object_of(const struct round *round,
                                             const struct round_task *task)
{
    return &round->source.layout->objects[task->task.head.object];
}

static uint64_t estimate_bytes(const struct object_layout *object, const struct box *box)
{
    return box_volume(box) * (object->has_pointers ? VARIABLE_ELEMENT_BYTES : object->element_size);
}

static unsigned char *room_for(struct arena *arena, const struct object_layout *object,
                               const struct box *box)
{
    return object->has_pointers ? NULL : arena_adopt(arena, xmalloc(estimate_bytes(object, box)));
}

/*
 * Until some of its values have been read, an array of variable length may be as large as its
 * inputs. Rows that move come with an estimate of their own.
 */
static uint64_t estimate_element_bytes(const struct round *round, const struct round_task *task)
{
    const struct object_layout *object = object_of(round, task);
    const struct input_set *set = round->source.layout->set;
    if (object == round->measured)
        return round->measured_bytes;
    if (!object->has_pointers || !task->task.head.piece_count || object->rows_move)
        return 0;
    uint64_t input_size = set->inputs.at[task->pieces->piece.head.input].id.size;
    return saturating_multiply(input_size, set->inputs.count) /
           shape_volume(object->rank, object->dims);
}

static uint64_t estimate_task_bytes(const struct round *round, const struct round_task *task)
{
    const struct object_layout *object = object_of(round, task);
    const struct box *box = &task->task.box;
    struct grid grid;
    uint64_t chunks = object->chunk ? grid_over(&grid, box, object->chunk) : 0;
    uint64_t expected =
        min_u64(round->source.layout->resources.round_bytes,
                saturating_multiply(estimate_element_bytes(round, task), box_volume(box)));
    return max_u64(estimate_bytes(object, box), expected) + chunks * CHUNK_OVERHEAD_BYTES +
           sizeof *task + task->task.head.piece_count * sizeof *task->pieces;
}

/* The estimate rises at once but only halves, since large values tend to come again. */
static void measure(struct round *round, const struct object_layout *object,
                    const struct piece_data *data)
{
    uint64_t element_bytes = data->packed.size / max_u64(1, box_volume(&data->piece.box));
    round->measured_bytes =
        max_u64(element_bytes, object == round->measured ? round->measured_bytes / 2 : 0);
    round->measured = object;
}

void round_take(struct round *round, struct bytes *queue, task_filter *wanted)
{
    for (uint64_t estimated_bytes = 0;
         queue->size && estimated_bytes < round->source.layout->resources.round_bytes;) {
        struct round_task task = {0};
        get_task(queue, &task.task);
        uint32_t count = task.task.head.piece_count;
        task.pieces = xcalloc(count, sizeof *task.pieces);
        for (uint32_t i = 0; i < count; i++)
            get_piece(queue, round->source.layout, &task.pieces[i].piece);
        if (!wanted(round->source.layout, &task.task)) {
            free(task.pieces);
            continue;
        }
        estimated_bytes += estimate_task_bytes(round, &task);
        vec_append(&round->tasks, task);
    }
}

void round_clear(struct round *round)
{
    vec_each (task, &round->tasks) {
        for (uint32_t i = 0; i < task->task.head.piece_count; i++)
            buffer_free(&task->pieces[i].packed);
        free(task->pieces);
    }
    free(round->tasks.at);
    memset(&round->tasks, 0, sizeof round->tasks);
    arena_free(&round->memory);
}

/* A piece that is contiguous in its task is read straight into place. */
static void find_room(struct round *round, const struct round_task *task, struct piece_data *data)
{
    const struct object_layout *object = object_of(round, task);
    const struct box *box = &data->piece.box;
    if (task->values && box_is_contiguous(box, &task->task.box))
        data->values = task->values + box_index(&task->task.box, box->start) * object->element_size;
    else
        data->values = room_for(&round->memory, object, box);
}

static void prepare(struct round *round, struct round_task *task, piece_data_list *own,
                    struct exchange *requests)
{
    const struct object_layout *object = object_of(round, task);
    task->values = room_for(&round->memory, object, &task->task.box);
    if (task->values && (object->has_holes || object->is_sparse))
        fill_values(object->fill, object->element_size, task->values, box_volume(&task->task.box));
    for (uint32_t i = 0; i < task->task.head.piece_count; i++) {
        struct piece_data *data = &task->pieces[i];
        find_room(round, task, data);
        if (data->piece.head.reader == comm_rank()) {
            vec_append(own, data);
            continue;
        }
        struct buffer *request = &requests->to[data->piece.head.reader];
        put_struct(request,
                   &(struct ticket){
                       .rank = comm_rank(), .task = (uint64_t)(task - round->tasks.at), .data = i},
                   sizeof(struct ticket));
        put_piece(request, round->source.layout, &data->piece);
    }
}

/* Answers requests until a buffer's worth has been read. */
static bool serve(struct round *round, struct bytes *requests, struct exchange *replies, bool ok,
                  struct error *error)
{
    struct served_piece {
        struct piece_data data;
        struct ticket ticket;
    };
    struct arena memory = {0};
    AUTO_VEC piece_data_list pieces = {0};
    for (uint64_t estimated_bytes = 0;
         requests->size && estimated_bytes < round->source.layout->resources.round_bytes / 2;) {
        struct served_piece *served_piece = arena_adopt(&memory, xcalloc(1, sizeof *served_piece));
        served_piece->ticket =
            *(const struct ticket *)get_struct(requests, sizeof served_piece->ticket);
        get_piece(requests, round->source.layout, &served_piece->data.piece);
        const struct object_layout *object =
            &round->source.layout->objects[served_piece->data.piece.head.object];
        served_piece->data.values = room_for(&memory, object, &served_piece->data.piece.box);
        estimated_bytes +=
            sizeof *served_piece + estimate_bytes(object, &served_piece->data.piece.box);
        vec_append(&pieces, &served_piece->data);
    }
    ok = read_pieces(&round->source, &pieces, ok, error);
    vec_each (data, &pieces) {
        const struct ticket *ticket = &((struct served_piece *)*data)->ticket;
        if (ok) {
            put_struct(&replies->to[ticket->rank], ticket, sizeof *ticket);
            put_bytes(&replies->to[ticket->rank],
                      piece_data_bytes(*data,
                                       &round->source.layout->objects[(*data)->piece.head.object]));
        }
        buffer_free(&(*data)->packed);
    }
    arena_free(&memory);
    return ok;
}

static void receive(struct round *round, struct bytes replies)
{
    while (replies.size) {
        const struct ticket *ticket = get_struct(&replies, sizeof *ticket);
        struct bytes values = get_bytes(&replies);
        struct piece_data *data = &round->tasks.at[ticket->task].pieces[ticket->data];
        memcpy(data->values ? data->values : buffer_resize(&data->packed, values.size), values.data,
               values.size);
    }
}

static void put_together(const struct round *round, const struct round_task *task)
{
    const struct object_layout *object = object_of(round, task);
    const struct box *box = &task->task.box;
    for (uint32_t i = 0; i < task->task.head.piece_count; i++) {
        const struct piece_data *data = &task->pieces[i];
        if (!box_is_contiguous(&data->piece.box, box))
            box_copy(task->values, box, data->values, &data->piece.box, object->element_size);
    }
    dataset_checksum_add_box(
        round->source.checksums, SUM_AS_ASSEMBLED, object, box,
        (struct bytes){.data = task->values, .size = estimate_bytes(object, box)});
}

bool round_assemble(struct round *round, struct error *error)
{
    AUTO_EXCHANGE struct exchange requests = exchange_new();
    AUTO_EXCHANGE struct exchange replies = exchange_new();
    AUTO_VEC piece_data_list own = {0};
    bool ok = true;
    vec_each (task, &round->tasks) {
        enum copy_result result = COPY_NEEDS_VALUES;
        if (ok && task->task.head.route == ROUTE_COPY)
            result =
                chunk_copier_start(&round->copier, &round->source, &task->pieces->piece, error);
        ok &= result != COPY_FAILED;
        if (result == COPY_IMPOSSIBLE)
            task->task.head.route = ROUTE_ENCODE;
        if (result != COPY_STARTED)
            prepare(round, task, &own, &requests);
    }
    comm_alltoallv(&requests);
    ok = read_pieces(&round->source, &own, ok, error);
    chunk_copier_finish(&round->copier, &round->source);

    struct bytes unanswered = buffer_bytes(&requests.inbox);
    do {
        if (!comm_all_ok(serve(round, &unanswered, &replies, ok, error), error))
            return false;
        comm_alltoallv(&replies);
        receive(round, buffer_bytes(&replies.inbox));
    } while (comm_any(unanswered.size > 0));

    vec_each (task, &round->tasks) {
        if (task->values)
            put_together(round, task);
        else if (task->task.head.piece_count && object_of(round, task)->has_pointers)
            measure(round, object_of(round, task), task->pieces);
    }
    return true;
}
