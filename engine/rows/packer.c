#include "rows/packer.h"

#include "rows/segments.h"
#include "util/threads.h"

static bool begin_slice(void *context, const struct row_mask *row_mask, struct error *error)
{
    struct packer *packer = context;
    vec_append(&packer->slice_orders, (struct slice_order){0});
    return slice_order_begin(vec_last(&packer->slice_orders), packer->event_offsets, row_mask,
                             error);
}

static void add_task(void *context, const struct row_mask *row_mask, const struct column *column,
                     struct round_task *task)
{
    struct packer *packer = context;
    const struct object_layout *object = column->object;
    const struct box *box = &task->task.box;
    struct packing packing = {
        .rows = {.column = column,
                 .from = (uint32_t)(box->start[0] - row_mask->slice->first),
                 .count = (uint32_t)box->count[0],
                 .values = {.data = task->values,
                            .size = box->count[0] * object_row_bytes(object)}},
        .slice_order = packer->slice_orders.count - 1};
    for (uint64_t row = 0; object == row_mask->table->seq && row < box->count[0]; row++)
        ((int64_t *)task->values)[row] =
            row_map_event_in_part(packer->row_inputs->row_map, row_mask->events[row]);
    vec_each (segments, &packer->row_inputs->row_map->segments) {
        if ((*segments)->first.object == object)
            segments_renumber(*segments, box->start[0], box->count[0], task->values);
    }
    for (uint32_t i = 0; object->has_pointers && i < task->task.head.piece_count; i++) {
        buffer_append(&packing.packed, task->pieces[i].packed.data, task->pieces[i].packed.size);
        packing.rows.values = buffer_bytes(&packing.packed);
    }
    vec_append(&packer->packings, packing);
}

static bool shuffle_slice(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread, (void)error;
    slice_order_finish(&((struct packer *)context)->slice_orders.at[index]);
    return true;
}

static void pack(const struct packer *packer, struct packing *packing)
{
    row_batches_make(packer->row_inputs->row_map, &packing->rows,
                     &packer->slice_orders.at[packing->slice_order].runs, &packing->batches);
}

static bool pack_if_fixed(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread, (void)error;
    struct packer *packer = context;
    if (!packer->packings.at[index].packed.size)
        pack(packer, &packer->packings.at[index]);
    return true;
}

static bool end_round(void *context, struct error *error)
{
    struct packer *packer = context;
    unsigned threads = packer->row_inputs->threads;
    if (!parallel_for(threads, packer->slice_orders.count, shuffle_slice, packer, error))
        return false;
    vec_each (packing, &packer->packings) {
        if (packing->packed.size)
            pack(packer, packing);
    }
    return parallel_for(threads, packer->packings.count, pack_if_fixed, packer, error);
}

static bool pack_counts(struct packer *packer, struct error *error)
{
    struct count_rows count_rows = {0};
    bool ok = true;
    for (uint64_t estimated_bytes = 0; ok && estimated_bytes < packer->row_inputs->round_bytes / 4;
         estimated_bytes += count_rows.rows.size) {
        ok = event_offsets_take_counts(packer->event_offsets, &count_rows, error);
        if (!count_rows.table)
            break;
        const struct column *column = count_rows.table->columns.at;
        struct run run = {.key = (int64_t)count_rows.output_row,
                          .count = (uint32_t)(count_rows.rows.size / column->estimated_row_bytes)};
        vec_append(&packer->packings, (struct packing){0});
        row_batches_make(packer->row_inputs->row_map,
                         &(struct rows){.column = column,
                                        .count = run.count,
                                        .values = buffer_bytes(&count_rows.rows)},
                         &(run_list){.at = &run, .count = 1, .capacity = 1},
                         &vec_last(&packer->packings)->batches);
    }
    buffer_free(&count_rows.rows);
    return ok;
}

bool packer_pack_round(struct packer *packer, struct slice_reader *slice_reader,
                       struct error *error)
{
    const struct slice_hooks hooks = {.context = packer,
                                      .begin_slice = begin_slice,
                                      .add_task = add_task,
                                      .end_round = end_round};
    if (!slice_reader_round(slice_reader, &hooks, error))
        return false;
    return comm_all_ok(pack_counts(packer, error), error);
}

void packer_clear(struct packer *packer)
{
    vec_each (packing, &packer->packings) {
        buffer_free(&packing->packed);
        buffer_free(&packing->batches);
    }
    packer->packings.count = 0;
    for (; packer->slice_orders.count > 1; packer->slice_orders.count--) {
        struct slice_order *last = vec_last(&packer->slice_orders);
        free(last[-1].runs.at);
        last[-1] = *last;
    }
}

void packer_free(struct packer *packer)
{
    packer_clear(packer);
    vec_each (slice_order, &packer->slice_orders)
        free(slice_order->runs.at);
    free(packer->slice_orders.at);
    free(packer->packings.at);
}
