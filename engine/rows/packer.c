#include "rows/packer.h"

#include "util/threads.h"

static void find_ordinals(const struct row_mask *row_mask, bool stay_together, run_list *runs)
{
    uint64_t ordinal = row_mask->slice->kept_before;
    for (uint32_t row = 0; row < row_mask->slice->rows; row++) {
        if (!row_mask->kept[row])
            continue;
        if (stay_together && row && row_mask->kept[row - 1])
            vec_last(runs)->count++;
        else
            vec_append(runs, (struct run){(int64_t)ordinal, row, 1});
        ordinal++;
    }
}

static bool begin_slice(void *context, const struct row_mask *row_mask, struct error *error)
{
    struct packer *packer = context;
    const struct table *table = row_mask->table;
    vec_append(&packer->placings,
               (struct placing){.order = table->order.size ? &table->order : NULL});
    struct placing *placing = vec_last(&packer->placings);
    if (table->seq)
        return event_offsets_place(packer->event_offsets, row_mask, &placing->runs, error);
    find_ordinals(row_mask, !placing->order, &placing->runs);
    return true;
}

static void take_task(void *context, const struct row_mask *row_mask, const struct column *column,
                      struct round_task *task)
{
    struct packer *packer = context;
    const struct object_layout *object = column->object;
    const struct box *box = &task->task.box;
    struct packing packing = {{column,
                               (uint32_t)(box->start[0] - row_mask->slice->first),
                               (uint32_t)box->count[0],
                               {task->values, box->count[0] * object_row_bytes(object)}},
                              .placing = packer->placings.count - 1};
    for (uint64_t row = 0; object == row_mask->table->seq && row < box->count[0]; row++)
        ((int64_t *)task->values)[row] =
            row_map_event_in_part(packer->row_inputs->row_map, row_mask->events[row]);
    for (uint32_t i = 0; object->has_pointers && i < task->task.head.piece_count; i++) {
        buffer_append(&packing.packed, task->pieces[i].packed.data, task->pieces[i].packed.size);
        packing.rows.values = buffer_bytes(&packing.packed);
    }
    vec_append(&packer->packings, packing);
}

static bool shuffle_placing(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread, (void)error;
    struct placing *placing = &((struct packer *)context)->placings.at[index];
    if (placing->order) {
        permute_runs(placing->order, &placing->runs);
        runs_sort(&placing->runs);
        placing->order = NULL;
    }
    return true;
}

static void pack(const struct packer *packer, struct packing *packing)
{
    row_batches_make(packer->row_inputs->row_map, &packing->rows,
                     &packer->placings.at[packing->placing].runs, &packing->batches);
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
    if (!parallel_for(threads, packer->placings.count, shuffle_placing, packer, error))
        return false;
    vec_each (packing, &packer->packings) {
        if (packing->packed.size)
            pack(packer, packing);
    }
    return parallel_for(threads, packer->packings.count, pack_if_fixed, packer, error);
}

static bool pack_counts(struct packer *packer, struct error *error)
{
    struct counted counted = {0};
    bool ok = true;
    for (uint64_t estimated_bytes = 0; ok && estimated_bytes < packer->row_inputs->round_bytes / 4;
         estimated_bytes += counted.rows.size) {
        ok = event_offsets_take_counts(packer->event_offsets, &counted, error);
        if (!counted.table)
            break;
        const struct column *column = counted.table->columns.at;
        struct run run = {(int64_t)counted.output_row, 0,
                          (uint32_t)(counted.rows.size / column->estimated_row_bytes)};
        vec_append(&packer->packings, (struct packing){0});
        row_batches_make(packer->row_inputs->row_map,
                         &(struct rows){column, 0, run.count, buffer_bytes(&counted.rows)},
                         &(run_list){&run, 1, 1}, &vec_last(&packer->packings)->batches);
    }
    buffer_free(&counted.rows);
    return ok;
}

bool packer_pack_round(struct packer *packer, struct slice_reader *slice_reader,
                       struct error *error)
{
    const struct slice_hooks hooks = {packer, begin_slice, take_task, end_round};
    return slice_reader_round(slice_reader, &hooks, error) &&
           comm_all_ok(pack_counts(packer, error), error);
}

void packer_clear(struct packer *packer)
{
    vec_each (packing, &packer->packings) {
        buffer_free(&packing->packed);
        buffer_free(&packing->batches);
    }
    packer->packings.count = 0;
    for (; packer->placings.count > 1; packer->placings.count--) {
        struct placing *last = vec_last(&packer->placings);
        free(last[-1].runs.at);
        last[-1] = *last;
    }
}

void packer_free(struct packer *packer)
{
    packer_clear(packer);
    vec_each (placing, &packer->placings)
        free(placing->runs.at);
    free(packer->placings.at);
    free(packer->packings.at);
}
