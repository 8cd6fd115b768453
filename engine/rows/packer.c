#include "rows/packer.h"

#include "util/threads.h"

static void find_ordinals(const struct sifted *sifted, bool stay_together, run_list *runs)
{
    uint64_t ordinal = sifted->slice->kept_before;
    for (uint32_t row = 0; row < sifted->slice->rows; row++) {
        if (!sifted->kept[row])
            continue;
        if (stay_together && row && sifted->kept[row - 1])
            vec_last(runs)->count++;
        else
            vec_append(runs, (struct run){(int64_t)ordinal, row, 1});
        ordinal++;
    }
}

static bool begin_slice(void *context, const struct sifted *sifted, struct error *error)
{
    struct packer *packer = context;
    const struct table *table = sifted->table;
    vec_append(&packer->placings,
               (struct placing){.order = table->order.size ? &table->order : NULL});
    struct placing *placing = vec_last(&packer->placings);
    if (table->seq)
        return ledger_place(packer->ledger, sifted, &placing->runs, error);
    find_ordinals(sifted, !placing->order, &placing->runs);
    return true;
}

static void take_task(void *context, const struct sifted *sifted, const struct column *column,
                      struct round_task *task)
{
    struct packer *packer = context;
    const struct target *target = column->target;
    const struct box *box = &task->task.box;
    struct packing packing = {{column,
                               (uint32_t)(box->start[0] - sifted->slice->first),
                               (uint32_t)box->count[0],
                               {task->values, box->count[0] * target_row_bytes(target)}},
                              .placing = packer->placings.count - 1};
    for (uint64_t row = 0; target == sifted->table->seq && row < box->count[0]; row++)
        ((int64_t *)task->values)[row] =
            mapping_event_in_part(packer->feed->mapping, sifted->events[row]);
    for (uint32_t i = 0; target->is_variable && i < task->task.head.part_count; i++) {
        buffer_append(&packing.flat, task->parcels[i].flat.data, task->parcels[i].flat.size);
        packing.rows.values = buffer_bytes(&packing.flat);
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
    lots_make(packer->feed->mapping, &packing->rows, &packer->placings.at[packing->placing].runs,
              &packing->lots);
}

static bool pack_if_fixed(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread, (void)error;
    struct packer *packer = context;
    if (!packer->packings.at[index].flat.size)
        pack(packer, &packer->packings.at[index]);
    return true;
}

static bool end_round(void *context, struct error *error)
{
    struct packer *packer = context;
    unsigned threads = packer->feed->threads;
    if (!parallel_for(threads, packer->placings.count, shuffle_placing, packer, error))
        return false;
    vec_each (packing, &packer->packings) {
        if (packing->flat.size)
            pack(packer, packing);
    }
    return parallel_for(threads, packer->packings.count, pack_if_fixed, packer, error);
}

static bool pack_counts(struct packer *packer, struct error *error)
{
    struct counted counted = {0};
    bool ok = true;
    for (uint64_t weight = 0; ok && weight < packer->feed->round_bytes / 4;
         weight += counted.rows.size) {
        ok = ledger_take_counts(packer->ledger, &counted, error);
        if (!counted.table)
            break;
        const struct column *column = counted.table->columns.at;
        struct run run = {(int64_t)counted.place, 0,
                          (uint32_t)(counted.rows.size / column->row_weight)};
        vec_append(&packer->packings, (struct packing){0});
        lots_make(packer->feed->mapping,
                  &(struct rows){column, 0, run.count, buffer_bytes(&counted.rows)},
                  &(run_list){&run, 1, 1}, &vec_last(&packer->packings)->lots);
    }
    buffer_free(&counted.rows);
    return ok;
}

bool packer_pack_round(struct packer *packer, struct sweep *sweep, struct error *error)
{
    const struct sweep_hooks hooks = {packer, begin_slice, take_task, end_round};
    return sweep_round(sweep, &hooks, error) && team_agree(pack_counts(packer, error), error);
}

void packer_clear(struct packer *packer)
{
    vec_each (packing, &packer->packings) {
        buffer_free(&packing->flat);
        buffer_free(&packing->lots);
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
