#include "rows/event_offsets.h"

#include "util/arith.h"

struct offset_request {
    uint32_t event_range, slice;
    uint32_t index, rows; /* the index counts the slice's claims */
    int64_t event;
};

struct offset_reply {
    uint32_t event_range, slice;
    uint64_t index, start; /* from the bin's first row */
};

/* The piles are numbered by bin, for its claims and later its counts, and after those by slice. */
static uint64_t slice_list(const struct event_offsets *event_offsets, uint64_t slice)
{
    return event_offsets->range_tables.count + slice;
}

static void add_event_ranges(struct event_offsets *event_offsets, uint32_t table, uint64_t per_part)
{
    event_offsets->tables[table] =
        (struct event_ranges){event_offsets->range_tables.count, per_part};
    for (uint64_t i = 0; i < per_part * event_offsets->row_map->part_count; i++)
        vec_append(&event_offsets->range_tables, table);
}

void event_offsets_open(struct event_offsets *event_offsets, struct row_map *row_map,
                        const char *scratch, uint64_t round_bytes)
{
    *event_offsets = (struct event_offsets){
        row_map,
        {scratch, .most_bytes = round_bytes / 2},
        round_bytes,
        .tables = xcalloc(row_map->tables.count, sizeof(struct event_ranges))};
    /* A bin then has about as many rows as a slice, and no more claims than that. */
    for (uint32_t i = 0; i < row_map->tables.count; i++) {
        const struct table *table = &row_map->tables.at[i];
        uint64_t per_part = max_u64(1, divide_up(table->slice_count, row_map->part_count));
        if (table->seq)
            add_event_ranges(event_offsets, i, per_part);
        if (table->counts != NOT_FOUND)
            add_event_ranges(event_offsets, table->counts, per_part);
    }
    event_offsets->range_starts =
        xcalloc(event_offsets->range_tables.count, sizeof *event_offsets->range_starts);
}

void event_offsets_close(struct event_offsets *event_offsets)
{
    spill_store_free(&event_offsets->spill_store);
    free(event_offsets->tables);
    free(event_offsets->range_tables.at);
    free(event_offsets->range_starts);
}

static uint32_t event_range_of(const struct event_offsets *event_offsets, uint32_t table,
                               int64_t event)
{
    const struct row_map *row_map = event_offsets->row_map;
    struct event_ranges event_ranges = event_offsets->tables[table];
    uint32_t part = row_map_event_part(row_map, event);
    uint64_t start = row_map_share_start(row_map, row_map->events.kept, part);
    uint64_t width = row_map->events.kept / row_map->part_count / event_ranges.per_part + 1;
    uint64_t index =
        event < 0 ? 0 : min_u64(((uint64_t)event - start) / width, event_ranges.per_part - 1);
    return (uint32_t)(event_ranges.first + part * event_ranges.per_part + index);
}

/* Sorted by their event, or by the first event of their part. */
static void find_runs(const struct row_map *row_map, const struct row_mask *row_mask, bool by_event,
                      run_list *runs)
{
    int64_t key = 0, last = 0;
    runs->count = 0;
    for (uint32_t row = 0; row < row_mask->slice->rows; row++) {
        int64_t event = row_mask->events[row];
        if (!row_mask->kept[row])
            continue;
        if (event != last)
            key = by_event ? event
                           : (int64_t)row_map_share_start(row_map, row_map->events.kept,
                                                          row_map_event_part(row_map, event));
        last = event;
        runs_add(runs, key, row);
    }
    runs_sort(runs);
}

static void output_lock_runs(const struct event_offsets *event_offsets,
                             const struct row_mask *row_mask, uint32_t table, const run_list *runs,
                             struct exchange *exchange)
{
    struct offset_request offset_request = {
        .slice = (uint32_t)(row_mask->slice - event_offsets->row_map->slices.at)};
    vec_each (run, runs) {
        offset_request.rows += run->count;
        if (run < vec_last(runs) && run[1].key == run->key)
            continue;
        offset_request.event = run->key;
        offset_request.event_range = event_range_of(event_offsets, table, run->key);
        put_struct(&exchange->to[rank_for(offset_request.event_range, comm_size())],
                   &offset_request, sizeof offset_request);
        offset_request.index++;
        offset_request.rows = 0;
    }
}

void event_offsets_request(const struct event_offsets *event_offsets,
                           const struct row_mask *row_mask, struct exchange *exchange)
{
    const struct row_map *row_map = event_offsets->row_map;
    AUTO_VEC run_list runs = {0};
    find_runs(row_map, row_mask, row_map->sorts_by_event, &runs);
    output_lock_runs(event_offsets, row_mask, row_mask->slice->table, &runs, exchange);
    if (row_mask->table->counts == NOT_FOUND)
        return;
    if (!row_map->sorts_by_event)
        find_runs(row_map, row_mask, true, &runs);
    output_lock_runs(event_offsets, row_mask, row_mask->table->counts, &runs, exchange);
}

bool event_offsets_deliver(struct event_offsets *event_offsets, struct exchange *exchange,
                           struct error *error)
{
    comm_alltoallv(exchange);
    bool ok = true;
    for (struct bytes rest = buffer_bytes(&exchange->inbox); ok && rest.size;) {
        struct bytes record = {rest.data, sizeof(struct offset_request)};
        const struct offset_request *offset_request = get_struct(&rest, sizeof *offset_request);
        ok = spill_store_add(&event_offsets->spill_store, offset_request->event_range, record, 0,
                             error);
    }
    return comm_all_ok(ok, error);
}

static bool deliver_replies(struct event_offsets *event_offsets, struct exchange *exchange, bool ok,
                            struct error *error)
{
    comm_alltoallv(exchange);
    for (struct bytes rest = buffer_bytes(&exchange->inbox); ok && rest.size;) {
        struct bytes record = {rest.data, sizeof(struct offset_reply)};
        const struct offset_reply *offset_reply = get_struct(&rest, sizeof *offset_reply);
        ok = spill_store_add(&event_offsets->spill_store,
                             slice_list(event_offsets, offset_reply->slice), record, 0, error);
    }
    return comm_all_ok(ok, error);
}

typedef VEC(struct offset_request) offset_request_list;

static int compare_requests(const void *left, const void *right)
{
    const struct offset_request *a = left, *b = right;
    if (a->event != b->event)
        return a->event < b->event ? -1 : 1;
    return compare_u64(a->slice, b->slice);
}

/* These two return the rows of the bin. */
static uint64_t reply_with_starts(const struct event_offsets *event_offsets,
                                  const offset_request_list *requests, struct exchange *exchange)
{
    uint64_t start = 0;
    vec_each (offset_request, requests) {
        struct offset_reply offset_reply = {offset_request->event_range, offset_request->slice,
                                            offset_request->index, start};
        put_struct(&exchange->to[event_offsets->row_map->slices.at[offset_request->slice].owner],
                   &offset_reply, sizeof offset_reply);
        start += offset_request->rows;
    }
    return start;
}

static uint64_t count_events(const struct event_offsets *event_offsets,
                             const offset_request_list *requests, struct buffer *counts)
{
    uint64_t rows = 0, events = 0;
    vec_each (offset_request, requests) {
        rows += offset_request->rows;
        if (offset_request < vec_last(requests) && offset_request[1].event == offset_request->event)
            continue;
        put_u64(counts,
                (uint64_t)row_map_event_in_part(event_offsets->row_map, offset_request->event));
        put_u64(counts, rows);
        rows = 0;
        events++;
    }
    return events;
}

/* Leaves the bin's rows in its start. */
static bool finalize_event_range(struct event_offsets *event_offsets, uint64_t event_range,
                                 struct exchange *exchange, uint64_t *estimated_bytes,
                                 struct error *error)
{
    AUTO_BUFFER struct buffer records = {0};
    AUTO_BUFFER struct buffer counts = {0};
    if (!spill_store_take(&event_offsets->spill_store, event_range, &records, error))
        return false;
    offset_request_list requests = {(struct offset_request *)records.data,
                                    records.size / sizeof(struct offset_request), 0};
    vec_sort(&requests, compare_requests);
    *estimated_bytes += records.size;
    event_offsets->range_starts[event_range] =
        event_offsets->row_map->tables.at[event_offsets->range_tables.at[event_range]].is_counts
            ? count_events(event_offsets, &requests, &counts)
            : reply_with_starts(event_offsets, &requests, exchange);
    return !counts.size || spill_store_add(&event_offsets->spill_store, event_range,
                                           buffer_bytes(&counts), 0, error);
}

static void add_up_event_ranges(struct event_offsets *event_offsets)
{
    comm_allreduce_sum(event_offsets->range_starts, event_offsets->range_tables.count);
    for (uint64_t event_range = 0, output_row = 0; event_range < event_offsets->range_tables.count;
         event_range++) {
        uint32_t table = event_offsets->range_tables.at[event_range];
        struct event_ranges event_ranges = event_offsets->tables[table];
        uint64_t rows = event_offsets->range_starts[event_range];
        event_offsets->range_starts[event_range] = output_row =
            event_range == event_ranges.first ? 0 : output_row;
        output_row += rows;
        event_offsets->row_map->tables.at[table]
            .part_starts[(event_range - event_ranges.first) / event_ranges.per_part + 1] =
            output_row;
    }
}

bool event_offsets_finalize(struct event_offsets *event_offsets, struct error *error)
{
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    size_t count = event_offsets->range_tables.count;
    for (uint64_t event_range = 0; comm_any(event_range < count);) {
        bool ok = true;
        for (uint64_t estimated_bytes = 0;
             ok && event_range < count && estimated_bytes < event_offsets->round_bytes / 2;
             event_range++) {
            if (rank_for(event_range, comm_size()) == comm_rank())
                ok = finalize_event_range(event_offsets, event_range, &exchange, &estimated_bytes,
                                          error);
        }
        if (!deliver_replies(event_offsets, &exchange, ok, error))
            return false;
    }
    add_up_event_ranges(event_offsets);
    return true;
}

bool event_offsets_place(struct event_offsets *event_offsets, const struct row_mask *row_mask,
                         run_list *runs, struct error *error)
{
    const struct row_map *row_map = event_offsets->row_map;
    AUTO_BUFFER struct buffer records = {0};
    if (!spill_store_take(
            &event_offsets->spill_store,
            slice_list(event_offsets, (uint64_t)(row_mask->slice - row_map->slices.at)), &records,
            error))
        return false;
    AUTO_FREE uint64_t *output_rows =
        xcalloc(row_mask->slice->rows, sizeof *output_rows); /* by claim */
    for (struct bytes rest = buffer_bytes(&records); rest.size;) {
        const struct offset_reply *offset_reply = get_struct(&rest, sizeof *offset_reply);
        output_rows[offset_reply->index] =
            event_offsets->range_starts[offset_reply->event_range] + offset_reply->start;
    }

    find_runs(row_map, row_mask, row_map->sorts_by_event, runs);
    uint64_t *output_row = output_rows;
    vec_each (run, runs) {
        bool ends_request = run < vec_last(runs) && run[1].key != run->key;
        run->key = (int64_t)*output_row;
        *output_row += run->count;
        output_row += ends_request;
    }
    return true;
}

bool event_offsets_take_counts(struct event_offsets *event_offsets, struct counted *counted,
                               struct error *error)
{
    counted->table = NULL;
    while (!counted->table && event_offsets->next_counts < event_offsets->range_tables.count) {
        uint64_t event_range = event_offsets->next_counts++;
        if (!spill_store_take(&event_offsets->spill_store, event_range, &counted->rows, error))
            return false;
        counted->output_row = event_offsets->range_starts[event_range];
        if (counted->rows.size)
            counted->table =
                &event_offsets->row_map->tables.at[event_offsets->range_tables.at[event_range]];
    }
    return true;
}
