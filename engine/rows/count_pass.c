#include "rows/count_pass.h"

#include "util/arith.h"
#include "util/log.h"

/* Words, so that the ranks can add them up. */
struct slice_count {
    uint64_t dropped;
    uint64_t leading, trailing; /* those of them before the first row that stays, and after */

    /* In a table with .seq. */
    uint64_t first_part, last_part;
    uint64_t strays; /* rows that their event takes elsewhere than their place would */
};

struct count_pass {
    struct row_map *row_map;
    struct event_offsets *event_offsets;
    struct exchange requests;
    struct slice_count *counts; /* by slice */
};

static bool mark_events(void *context, const struct row_mask *mask, struct error *error)
{
    (void)error;
    uint64_t *bits = ((struct count_pass *)context)->row_map->events.kept_bits;
    for (uint64_t i = 0, row = mask->slice->first; i < mask->slice->rows; i++, row++)
        bits[row / 64] |= (uint64_t)mask->kept[i] << row % 64;
    return true;
}

static void count_strays(const struct row_map *row_map, const struct row_mask *mask,
                         struct slice_count *count)
{
    bool are_events = mask->slice->table == row_map->events.table;
    for (uint64_t row = 0; row < mask->slice->rows && !count->strays; row++) {
        int64_t own = (int64_t)(mask->slice->first + row);
        if (are_events) {
            count->strays = row_map_move_event(row_map, &own) && own != mask->events[row];
            continue;
        }
        uint32_t part = mask->kept[row] ? row_map_event_part(row_map, mask->events[row]) : 0;
        count->strays = !mask->kept[row] || row_map->sorts_by_event || part < count->last_part;
        count->first_part = row ? count->first_part : part;
        count->last_part = part;
    }
}

static bool count_slice(void *context, const struct row_mask *mask, struct error *error)
{
    (void)error;
    struct count_pass *pass = context;
    struct slice_count *count = &pass->counts[mask->slice - pass->row_map->slices.at];
    uint64_t rows = mask->slice->rows;
    for (uint64_t row = 0; row < rows; row++)
        count->dropped += !mask->kept[row];
    while (count->leading < rows && !mask->kept[count->leading])
        count->leading++;
    while (count->leading < rows && !mask->kept[rows - 1 - count->trailing])
        count->trailing++;
    if (mask->table->seq) {
        count_strays(pass->row_map, mask, count);
        event_offsets_request(pass->event_offsets, mask, &pass->requests);
    }
    return true;
}

/* Of the event table `only`, to see which events stay; or of all. */
static bool read_slices(struct count_pass *pass, const struct row_inputs *row_inputs,
                        const struct table *only, struct error *error)
{
    const struct slice_hooks hooks = {.context = pass,
                                      .begin_slice = only ? mark_events : count_slice};
    struct slice_reader slice_reader;
    slice_reader_open(&slice_reader, row_inputs, READ_FILTER_COLUMNS, only);
    bool ok = true;
    while (ok && comm_any(slice_reader_left(&slice_reader) > 0)) {
        if (slice_reader.slice_tasks.count)
            log_progress("counting",
                         (double)slice_reader.done / (double)slice_reader.slice_tasks.count);
        ok = slice_reader_round(&slice_reader, &hooks, error);
        if (ok)
            ok = event_offsets_deliver(pass->event_offsets, &pass->requests, error);
    }
    slice_reader_close(&slice_reader);
    return ok;
}

static bool find_kept_events(struct count_pass *pass, const struct row_inputs *row_inputs,
                             struct error *error)
{
    struct row_map *row_map = pass->row_map;
    struct event_map *events = &row_map->events;
    if (events->table != NOT_FOUND && table_is_filtered(&row_map->tables.at[events->table])) {
        uint64_t words = divide_up(events->rows, 64);
        events->kept_bits = arena_adopt(&row_map->arena, xcalloc(words, sizeof(uint64_t)));
        if (!read_slices(pass, row_inputs, &row_map->tables.at[events->table], error))
            return false;
        comm_allreduce_sum(events->kept_bits, words); /* no two ranks set the same bit */
    }
    row_map_finalize_events(row_map);
    return true;
}

static void finalize_table(const struct count_pass *pass, struct table *table)
{
    const struct row_map *row_map = pass->row_map;
    uint64_t kept = 0, last_part = 0;
    table->is_regular = true;
    for (size_t i = table->first_slice; i < table->first_slice + table->slice_count; i++) {
        struct slice *slice = &row_map->slices.at[i];
        struct slice_count count = pass->counts[i];
        table->is_regular &= !count.strays && count.first_part >= last_part;
        last_part = count.last_part;
        slice->kept_before = kept;
        kept += slice->rows - count.dropped;
        slice->first += count.leading;
        slice->rows -= count.leading + count.trailing;
    }
    if (table->seq || table->is_counts || table->holder)
        return;
    row_map_divide(row_map, kept, table->part_starts);
    table->order = row_map_order(row_map, kept);
}

bool count_pass_run(const struct row_inputs *row_inputs, struct event_offsets *event_offsets,
                    struct error *error)
{
    struct row_map *row_map = row_inputs->row_map;
    AUTO_FREE struct slice_count *counts = xcalloc(row_map->slices.count, sizeof *counts);
    struct count_pass pass = {.row_map = row_map,
                              .event_offsets = event_offsets,
                              .requests = exchange_new(),
                              .counts = counts};
    bool ok = find_kept_events(&pass, row_inputs, error);
    if (ok)
        ok = read_slices(&pass, row_inputs, NULL, error);
    exchange_free(&pass.requests);
    if (!ok || !event_offsets_finalize(event_offsets, error))
        return false;
    comm_allreduce_sum(&counts->dropped, row_map->slices.count * sizeof *counts / sizeof(uint64_t));
    vec_each (table, &row_map->tables)
        finalize_table(&pass, table);
    return true;
}
