#include "rows/slice_order.h"

#include "rows/segments.h"

static void find_ordinals(const struct row_mask *row_mask, bool stay_together, run_list *runs)
{
    uint64_t ordinal = row_mask->slice->kept_before;
    for (uint32_t row = 0; row < row_mask->slice->rows; row++) {
        if (!row_mask->kept[row])
            continue;
        if (stay_together && row && row_mask->kept[row - 1])
            vec_last(runs)->count++;
        else
            vec_append(runs, (struct run){.key = (int64_t)ordinal, .from = row, .count = 1});
        ordinal++;
    }
}

bool slice_order_begin(struct slice_order *slice_order, struct event_offsets *event_offsets,
                       const struct row_mask *row_mask, struct error *error)
{
    const struct table *table = row_mask->table;
    slice_order->order = table->order.size ? &table->order : NULL;
    if (table->seq)
        return event_offsets_find_rows(event_offsets, row_mask, &slice_order->runs, error);
    if (table->holder)
        segments_find_rows(table->holder, row_mask->slice, &slice_order->runs);
    else
        find_ordinals(row_mask, !slice_order->order, &slice_order->runs);
    return true;
}

void slice_order_finish(struct slice_order *slice_order)
{
    if (!slice_order->order)
        return;
    permute_runs(slice_order->order, &slice_order->runs);
    runs_sort(&slice_order->runs);
    slice_order->order = NULL;
}
