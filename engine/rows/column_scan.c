#include "rows/column_scan.h"

#include "rows/slices.h"

struct scanner {
    const struct column_scan *scan;
    struct event_offsets *event_offsets; /* NULL unless output rows are to be found */
};

static void list_kept_rows(const struct row_mask *mask, run_list *runs)
{
    for (uint32_t row = 0, end; row < mask->slice->rows; row = end + 1) {
        for (end = row; end < mask->slice->rows && mask->kept[end];)
            end++;
        if (end > row)
            vec_append(runs, (struct run){.key = (int64_t)(mask->slice->first + row),
                                          .from = row,
                                          .count = end - row});
    }
}

static bool visit_slice(void *context, const struct row_mask *mask, struct error *error)
{
    const struct scanner *scanner = context;
    struct slice_order order = {0};
    bool ok = true;
    if (scanner->event_offsets)
        ok = slice_order_begin(&order, scanner->event_offsets, mask, error);
    else
        list_kept_rows(mask, &order.runs);
    slice_order_finish(&order);
    ok = ok && scanner->scan->visit(scanner->scan->context, mask, &order.runs, error);
    free(order.runs.at);
    return ok;
}

/* A row map of one table, whose rows stay where they are. */
static void map_alone(struct row_map *alone, const struct column_scan *scan,
                      const struct row_inputs *row_inputs)
{
    struct layout *layout = row_inputs->row_map->layout;
    *alone = (struct row_map){.layout = layout,
                              .options = row_inputs->row_map->options,
                              .part_count = 1,
                              .indexes = xcalloc(layout->object_count, sizeof *alone->indexes)};
    struct table table = {.rows = scan->columns[0]->dims[0]};
    for (size_t i = 0; i < scan->column_count; i++) {
        alone->indexes[scan->columns[i]->id].column = (uint32_t)i;
        vec_append(&table.columns,
                   (struct column){.object = scan->columns[i], .is_filter_column = true});
    }
    vec_append(&alone->tables, table);
    slices_cut(alone, comm_size(), row_inputs->round_bytes);
}

bool column_scan_run(const struct column_scan *scan, const struct row_inputs *row_inputs,
                     struct event_offsets *event_offsets, struct error *error)
{
    struct row_inputs inputs = *row_inputs;
    const struct table *table =
        scan->scope == SCAN_ALL_ROWS ? NULL : table_of(inputs.row_map, scan->columns[0]);
    struct scanner scanner = {.scan = scan,
                              .event_offsets =
                                  table && scan->scope == SCAN_OUTPUT_ROWS ? event_offsets : NULL};
    AUTO(row_map_free) struct row_map alone = {0};
    if (!table) {
        map_alone(&alone, scan, row_inputs);
        inputs.row_map = &alone;
    }
    const struct slice_hooks hooks = {.context = &scanner, .begin_slice = visit_slice};
    AUTO(slice_reader_close) struct slice_reader reader;
    slice_reader_open(&reader, &inputs, READ_FILTER_COLUMNS, table);
    while (comm_any(slice_reader_left(&reader) > 0)) {
        if (!slice_reader_round(&reader, &hooks, error))
            return false;
    }
    return true;
}
