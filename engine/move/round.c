#include "move/round.h"

#include <string.h>

#include "comm/comm.h"
#include "hdf5/checksum.h"
#include "read/rule_match.h"
#include "util/arith.h"

/* The least that a value of unknown size, and the bookkeeping for a chunk, are taken to weigh. */
#define VARIABLE_ELEMENT_BYTES (2 * KIB)
#define CHUNK_OVERHEAD_BYTES 256

/* Where the reply to a request goes. Only the rank that asked looks inside. */
struct ticket {
    uint64_t rank, task, parcel;
};

static struct target *target_of(const struct round *round, const struct round_task *task)
{
    return &round->plan->targets[task->task.head.target];
}

static uint64_t weight_of(const struct target *target, const struct box *box)
{
    return box_volume(box) * (target->is_variable ? VARIABLE_ELEMENT_BYTES : target->element_size);
}

static unsigned char *room_for(struct arena *arena, const struct target *target,
                               const struct box *box)
{
    return target->is_variable ? NULL : arena_adopt(arena, xmalloc(weight_of(target, box)));
}

/*
 * Until some of its values have been seen, a variable array may be all that its inputs hold. A
 * sweep does its own weighing.
 */
static uint64_t element_weight(const struct round *round, const struct round_task *task)
{
    const struct target *target = target_of(round, task);
    const struct input_set *set = round->plan->set;
    if (target == round->weighed)
        return round->weighed_bytes;
    if (!target->is_variable || !task->task.head.part_count || target_is_mapped(target))
        return 0;
    uint64_t input_size = set->inputs.at[task->parcels->part.head.input].size;
    return saturating_multiply(input_size, set->inputs.count) /
           shape_volume(target->rank, target->dims);
}

static uint64_t task_weight(const struct round *round, const struct round_task *task)
{
    const struct target *target = target_of(round, task);
    const struct box *box = &task->task.box;
    struct grid grid;
    uint64_t chunks = target->chunk ? grid_over(&grid, box, target->chunk) : 0;
    uint64_t expected = min_u64(round->most_bytes,
                                saturating_multiply(element_weight(round, task), box_volume(box)));
    return max_u64(weight_of(target, box), expected) + chunks * CHUNK_OVERHEAD_BYTES +
           sizeof *task + task->task.head.part_count * sizeof *task->parcels;
}

/* Heavy values are forgotten only slowly. */
static void weigh(struct round *round, const struct target *target, const struct parcel *parcel)
{
    uint64_t element_bytes = parcel->flat.size / max_u64(1, box_volume(&parcel->part.box));
    round->weighed_bytes =
        max_u64(element_bytes, target == round->weighed ? round->weighed_bytes / 2 : 0);
    round->weighed = target;
}

void round_take(struct round *round, struct bytes *queue, task_filter *wanted)
{
    for (uint64_t weight = 0; queue->size && weight < round->most_bytes;) {
        struct round_task task = {0};
        get_task(queue, &task.task);
        uint32_t count = task.task.head.part_count;
        task.parcels = xcalloc(count, sizeof *task.parcels);
        for (uint32_t i = 0; i < count; i++)
            get_part(queue, round->plan, &task.parcels[i].part);
        if (!wanted(round->plan, &task.task)) {
            free(task.parcels);
            continue;
        }
        weight += task_weight(round, &task);
        vec_append(&round->tasks, task);
    }
}

void round_clear(struct round *round)
{
    vec_each (task, &round->tasks) {
        for (uint32_t i = 0; i < task->task.head.part_count; i++)
            buffer_free(&task->parcels[i].flat);
        free(task->parcels);
    }
    free(round->tasks.at);
    memset(&round->tasks, 0, sizeof round->tasks);
    arena_free(&round->memory);
}

/* Starts reading a task's stored chunks. If one was never written, it is encoded after all. */
static bool copy_chunks(struct round *round, struct round_task *task, struct error *error)
{
    struct target *target = target_of(round, task);
    const struct part *part = &task->parcels->part;
    if (!reader_open(round->reader, part->head.input,
                     entry_source(round->plan->catalog, target->entry), error))
        return false;
    struct grid grid;
    struct box cell;
    uint64_t count = grid_over(&grid, &part->box, target->chunk);
    AUTO_FREE struct stored_chunk *found = xcalloc(count, sizeof *found);
    for (uint64_t i = 0; i < count; i++) {
        grid_cell(&grid, i, &cell);
        for (int axis = 0; axis < target->rank; axis++)
            cell.start[axis] += part->source[axis] - part->box.start[axis];
        if (!reader_locate(round->reader, cell.start + (target->verb == VERB_STACK), &found[i]) ||
            !found[i].size) {
            task->task.head.route = ROUTE_ENCODE;
            return true;
        }
    }
    for (uint64_t i = 0; i < count; i++) {
        grid_cell(&grid, i, &cell);
        reader_read_stored(round->reader, &found[i],
                           chunks_add_stored(round->chunks, target, cell.start, &found[i]));
    }
    return true;
}

/* A part that is one stretch of its task is read straight into place. */
static void find_room(struct round *round, const struct round_task *task, struct parcel *parcel)
{
    const struct target *target = target_of(round, task);
    const struct box *box = &parcel->part.box;
    if (task->values && box_is_stretch(box, &task->task.box))
        parcel->values =
            task->values + box_index(&task->task.box, box->start) * target->element_size;
    else
        parcel->values = room_for(&round->memory, target, box);
}

static void prepare(struct round *round, struct round_task *task, parcel_list *own,
                    struct mail *requests)
{
    struct target *target = target_of(round, task);
    if (task->task.head.route == ROUTE_COPY && (!round->decodes_copies || target->is_opaque)) {
        target->checksum_is_partial |= !target->is_opaque;
        return;
    }
    task->values = room_for(&round->memory, target, &task->task.box);
    if (task->values && target->has_holes)
        fill_values(target, task->values, box_volume(&task->task.box));
    for (uint32_t i = 0; i < task->task.head.part_count; i++) {
        struct parcel *parcel = &task->parcels[i];
        find_room(round, task, parcel);
        if (parcel->part.head.reader == team_rank()) {
            vec_append(own, parcel);
            continue;
        }
        struct buffer *request = &requests->to[parcel->part.head.reader];
        put_struct(request, &(struct ticket){team_rank(), (uint64_t)(task - round->tasks.at), i},
                   sizeof(struct ticket));
        put_part(request, round->plan, &parcel->part);
    }
}

static bool fetch(struct round *round, parcel_list *parcels, bool ok, struct error *error)
{
    return fetch_parcels(round->plan, round->reader, round->keys, parcels, round->threads, ok,
                         error);
}

/* Answers requests until a buffer's worth has been read. */
static bool serve(struct round *round, struct bytes *requests, struct mail *replies, bool ok,
                  struct error *error)
{
    struct order {
        struct parcel parcel;
        struct ticket ticket;
    };
    struct arena memory = {0};
    AUTO_VEC parcel_list parcels = {0};
    for (uint64_t weight = 0; requests->size && weight < round->most_bytes / 2;) {
        struct order *order = arena_adopt(&memory, xcalloc(1, sizeof *order));
        order->ticket = *(const struct ticket *)get_struct(requests, sizeof order->ticket);
        get_part(requests, round->plan, &order->parcel.part);
        const struct target *target = &round->plan->targets[order->parcel.part.head.target];
        order->parcel.values = room_for(&memory, target, &order->parcel.part.box);
        weight += sizeof *order + weight_of(target, &order->parcel.part.box);
        vec_append(&parcels, &order->parcel);
    }
    ok = fetch(round, &parcels, ok, error);
    vec_each (parcel, &parcels) {
        const struct ticket *ticket = &((struct order *)*parcel)->ticket;
        if (ok) {
            put_struct(&replies->to[ticket->rank], ticket, sizeof *ticket);
            put_bytes(&replies->to[ticket->rank],
                      parcel_bytes(*parcel, &round->plan->targets[(*parcel)->part.head.target]));
        }
        buffer_free(&(*parcel)->flat);
    }
    arena_free(&memory);
    return ok;
}

static void receive(struct round *round, struct bytes replies)
{
    while (replies.size) {
        const struct ticket *ticket = get_struct(&replies, sizeof *ticket);
        struct bytes values = get_bytes(&replies);
        struct parcel *parcel = &round->tasks.at[ticket->task].parcels[ticket->parcel];
        memcpy(parcel->values ? parcel->values : buffer_resize(&parcel->flat, values.size),
               values.data, values.size);
    }
}

static void put_together(const struct round *round, const struct round_task *task)
{
    struct target *target = target_of(round, task);
    const struct box *box = &task->task.box;
    for (uint32_t i = 0; i < task->task.head.part_count; i++) {
        const struct parcel *parcel = &task->parcels[i];
        if (!box_is_stretch(&parcel->part.box, box))
            box_copy(task->values, box, parcel->values, &parcel->part.box, target->element_size);
    }
    if (target->has_holes && !target->is_opaque)
        target->checksum += checksum_fixed(target->dims, box, task->values, target->element_size);
}

bool round_assemble(struct round *round, struct error *error)
{
    AUTO_MAIL struct mail requests = mail_new();
    AUTO_MAIL struct mail replies = mail_new();
    AUTO_VEC parcel_list own = {0};
    bool ok = true;
    vec_each (task, &round->tasks) {
        ok = ok && (task->task.head.route != ROUTE_COPY || copy_chunks(round, task, error));
        prepare(round, task, &own, &requests);
    }
    mail_exchange(&requests);
    ok = fetch(round, &own, ok, error);

    struct bytes unanswered = buffer_bytes(&requests.inbox);
    do {
        if (!team_agree(serve(round, &unanswered, &replies, ok, error), error))
            return false;
        mail_exchange(&replies);
        receive(round, buffer_bytes(&replies.inbox));
    } while (team_any(unanswered.size > 0));

    vec_each (task, &round->tasks) {
        if (task->values)
            put_together(round, task);
        else if (task->task.head.part_count && target_of(round, task)->is_variable)
            weigh(round, target_of(round, task), task->parcels);
    }
    return true;
}
