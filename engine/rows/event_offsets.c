#include "rows/event_offsets.h"

#include "util/arith.h"

struct offset_request {
    uint32_t range, slice;
    uint32_t index, rows; /* the index counts the slice's requests */
    int64_t event;
};

struct offset_reply {
    uint32_t range, slice;
    uint64_t index, start; /* from the range's first row */
};

/* Spill lists go by range, for its requests and later its counts, and after those by slice. */
static uint64_t slice_list(const struct event_offsets *offsets, uint64_t slice)
{
    return offsets->range_tables.count + slice;
}

static void add_event_ranges(struct event_offsets *offsets, uint32_t table, uint64_t per_part)
{
    offsets->tables[table] =
        (struct event_ranges){.first = offsets->range_tables.count, .per_part = per_part};
    for (uint64_t i = 0; i < per_part * offsets->row_map->part_count; i++)
        vec_append(&offsets->range_tables, table);
}

void event_offsets_open(struct event_offsets *offsets, struct row_map *row_map, const char *scratch,
                        uint64_t round_bytes)
{
    *offsets = (struct event_offsets){
        .row_map = row_map,
        .spill_store = {.folder = scratch, .most_bytes = round_bytes / 2},
        .round_bytes = round_bytes,
        .tables = xcalloc(row_map->tables.count, sizeof(struct event_ranges))};
    /* A range then has about as many rows as a slice, and no more requests than that. */
    for (uint32_t i = 0; i < row_map->tables.count; i++) {
        const struct table *table = &row_map->tables.at[i];
        uint64_t per_part = max_u64(1, divide_up(table->slice_count, row_map->part_count));
        if (table->seq)
            add_event_ranges(offsets, i, per_part);
        if (table->counts != NOT_FOUND)
            add_event_ranges(offsets, table->counts, per_part);
    }
    offsets->range_starts = xcalloc(offsets->range_tables.count, sizeof *offsets->range_starts);
}

void event_offsets_close(struct event_offsets *offsets)
{
    spill_store_free(&offsets->spill_store);
    free(offsets->tables);
    free(offsets->range_tables.at);
    free(offsets->range_starts);
}

static uint32_t event_range_of(const struct event_offsets *offsets, uint32_t table, int64_t event)
{
    const struct row_map *row_map = offsets->row_map;
    struct event_ranges ranges = offsets->tables[table];
    uint32_t part = row_map_event_part(row_map, event);
    uint64_t start = row_map->events.part_starts[part];
    uint64_t width = (row_map->events.part_starts[part + 1] - start) / ranges.per_part + 1;
    uint64_t index =
        event < 0 ? 0 : min_u64(((uint64_t)event - start) / width, ranges.per_part - 1);
    return (uint32_t)(ranges.first + part * ranges.per_part + index);
}

/* Sorted by their event, or by the first event of their part. */
static void find_runs(const struct row_map *row_map, const struct row_mask *mask, bool by_event,
                      run_list *runs)
{
    int64_t key = 0, last = 0;
    runs->count = 0;
    for (uint32_t row = 0; row < mask->slice->rows; row++) {
        int64_t event = mask->events[row];
        if (!mask->kept[row])
            continue;
        if (event != last)
            key = by_event
                      ? event
                      : (int64_t)row_map->events.part_starts[row_map_event_part(row_map, event)];
        last = event;
        runs_add(runs, key, row);
    }
    runs_sort(runs);
}

static void request_runs(const struct event_offsets *offsets, const struct row_mask *mask,
                         uint32_t table, const run_list *runs, struct exchange *exchange)
{
    struct offset_request request = {.slice =
                                         (uint32_t)(mask->slice - offsets->row_map->slices.at)};
    vec_each (run, runs) {
        request.rows += run->count;
        if (run < vec_last(runs) && run[1].key == run->key)
            continue;
        request.event = run->key;
        request.range = event_range_of(offsets, table, run->key);
        put_struct(&exchange->to[rank_for(request.range, comm_size())], &request, sizeof request);
        request.index++;
        request.rows = 0;
    }
}

void event_offsets_request(const struct event_offsets *offsets, const struct row_mask *mask,
                           struct exchange *exchange)
{
    const struct row_map *row_map = offsets->row_map;
    AUTO_VEC run_list runs = {0};
    find_runs(row_map, mask, row_map->sorts_by_event, &runs);
    request_runs(offsets, mask, mask->slice->table, &runs, exchange);
    if (mask->table->counts == NOT_FOUND)
        return;
    if (!row_map->sorts_by_event)
        find_runs(row_map, mask, true, &runs);
    request_runs(offsets, mask, mask->table->counts, &runs, exchange);
}

bool event_offsets_deliver(struct event_offsets *offsets, struct exchange *exchange,
                           struct error *error)
{
    comm_alltoallv(exchange);
    bool ok = true;
    for (struct bytes rest = buffer_bytes(&exchange->inbox); ok && rest.size;) {
        struct bytes record = {.data = rest.data, .size = sizeof(struct offset_request)};
        const struct offset_request *request = get_struct(&rest, sizeof *request);
        ok = spill_store_add(&offsets->spill_store, request->range, record, 0, error);
    }
    return comm_all_ok(ok, error);
}

static bool deliver_replies(struct event_offsets *offsets, struct exchange *exchange, bool ok,
                            struct error *error)
{
    comm_alltoallv(exchange);
    for (struct bytes rest = buffer_bytes(&exchange->inbox); ok && rest.size;) {
        struct bytes record = {.data = rest.data, .size = sizeof(struct offset_reply)};
        const struct offset_reply *reply = get_struct(&rest, sizeof *reply);
        ok = spill_store_add(&offsets->spill_store, slice_list(offsets, reply->slice), record, 0,
                             error);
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

/* These two return the rows of the range. */
static uint64_t reply_with_starts(const struct event_offsets *offsets,
                                  const offset_request_list *requests, struct exchange *exchange)
{
    uint64_t start = 0;
    vec_each (request, requests) {
        struct offset_reply reply = {.range = request->range,
                                     .slice = request->slice,
                                     .index = request->index,
                                     .start = start};
        put_struct(&exchange->to[offsets->row_map->slices.at[request->slice].owner], &reply,
                   sizeof reply);
        start += request->rows;
    }
    return start;
}

static uint64_t count_events(const struct event_offsets *offsets,
                             const offset_request_list *requests, struct buffer *counts)
{
    uint64_t rows = 0, events = 0;
    vec_each (request, requests) {
        rows += request->rows;
        if (request < vec_last(requests) && request[1].event == request->event)
            continue;
        put_u64(counts, (uint64_t)row_map_event_in_part(offsets->row_map, request->event));
        put_u64(counts, rows);
        rows = 0;
        events++;
    }
    return events;
}

/* Leaves the range's rows in its start. */
static bool finalize_event_range(struct event_offsets *offsets, uint64_t range,
                                 struct exchange *exchange, uint64_t *estimated_bytes,
                                 struct error *error)
{
    AUTO_BUFFER struct buffer records = {0};
    AUTO_BUFFER struct buffer counts = {0};
    if (!spill_store_take(&offsets->spill_store, range, &records, error))
        return false;
    offset_request_list requests = {.at = (struct offset_request *)records.data,
                                    .count = records.size / sizeof(struct offset_request)};
    vec_sort(&requests, compare_requests);
    *estimated_bytes += records.size;
    offsets->range_starts[range] =
        offsets->row_map->tables.at[offsets->range_tables.at[range]].is_counts
            ? count_events(offsets, &requests, &counts)
            : reply_with_starts(offsets, &requests, exchange);
    return !counts.size ||
           spill_store_add(&offsets->spill_store, range, buffer_bytes(&counts), 0, error);
}

static void add_up_event_ranges(struct event_offsets *offsets)
{
    comm_allreduce_sum(offsets->range_starts, offsets->range_tables.count);
    for (uint64_t range = 0, output_row = 0; range < offsets->range_tables.count; range++) {
        uint32_t table = offsets->range_tables.at[range];
        struct event_ranges ranges = offsets->tables[table];
        uint64_t rows = offsets->range_starts[range];
        offsets->range_starts[range] = output_row = range == ranges.first ? 0 : output_row;
        output_row += rows;
        offsets->row_map->tables.at[table]
            .part_starts[(range - ranges.first) / ranges.per_part + 1] = output_row;
    }
}

bool event_offsets_finalize(struct event_offsets *offsets, struct error *error)
{
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    size_t count = offsets->range_tables.count;
    for (uint64_t range = 0; comm_any(range < count);) {
        bool ok = true;
        for (uint64_t estimated_bytes = 0;
             ok && range < count && estimated_bytes < offsets->round_bytes / 2; range++) {
            if (rank_for(range, comm_size()) == comm_rank())
                ok = finalize_event_range(offsets, range, &exchange, &estimated_bytes, error);
        }
        if (!deliver_replies(offsets, &exchange, ok, error))
            return false;
    }
    add_up_event_ranges(offsets);
    return true;
}

bool event_offsets_find_rows(struct event_offsets *offsets, const struct row_mask *mask,
                             run_list *runs, struct error *error)
{
    const struct row_map *row_map = offsets->row_map;
    AUTO_BUFFER struct buffer records = {0};
    if (!spill_store_read(&offsets->spill_store,
                          slice_list(offsets, (uint64_t)(mask->slice - row_map->slices.at)),
                          &records, error))
        return false;
    AUTO_FREE uint64_t *output_rows =
        xcalloc(mask->slice->rows, sizeof *output_rows); /* by request */
    for (struct bytes rest = buffer_bytes(&records); rest.size;) {
        const struct offset_reply *reply = get_struct(&rest, sizeof *reply);
        output_rows[reply->index] = offsets->range_starts[reply->range] + reply->start;
    }

    find_runs(row_map, mask, row_map->sorts_by_event, runs);
    uint64_t *output_row = output_rows;
    vec_each (run, runs) {
        bool ends_request = run < vec_last(runs) && run[1].key != run->key;
        run->key = (int64_t)*output_row;
        *output_row += run->count;
        output_row += ends_request;
    }
    return true;
}

bool event_offsets_take_counts(struct event_offsets *offsets, struct count_rows *count_rows,
                               struct error *error)
{
    count_rows->table = NULL;
    while (!count_rows->table && offsets->next_counts < offsets->range_tables.count) {
        uint64_t range = offsets->next_counts++;
        if (!spill_store_take(&offsets->spill_store, range, &count_rows->rows, error))
            return false;
        count_rows->output_row = offsets->range_starts[range];
        if (count_rows->rows.size)
            count_rows->table = &offsets->row_map->tables.at[offsets->range_tables.at[range]];
    }
    return true;
}
