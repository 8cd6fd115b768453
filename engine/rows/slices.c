#include "rows/slices.h"

#include "util/arith.h"

enum {
    SLICE_BYTES_PER_ROW = 256, /* more than a row's bookkeeping, to keep a slice in cache */
    MAX_SLICE_ROWS = 1 << 21,
    MIN_SHARED_SLICE_ROWS = 1 << 12,
    TASKS_PER_SLICE = 8, /* each task looks through all the runs of its slice */
};

/* Values of variable length have no size until they are read, but the inputs bound it. */
static uint64_t estimated_row_bytes(const struct layout *layout, const struct object_layout *object)
{
    uint64_t bytes = object->has_pointers ? inputs_bytes(layout->set) : 0;
    return max_u64(max_u64(1, object_row_bytes(object)), bytes / max_u64(1, object->dims[0]));
}

/* The rows of an input's chunk, as memory allows. Taking fewer decodes it several times. */
static uint64_t input_chunk_rows(const struct layout *layout, const struct column *column,
                                 uint64_t round_bytes)
{
    uint64_t rows = 1;
    for_each_variant (variant, column->object->entry) {
        const struct object_info *info = variant_info(layout->catalog, variant);
        if (!info->chunk)
            continue;
        uint64_t bytes = shape_volume(info->fields.rank, info->chunk) * info->fields.element_size;
        rows = max_u64(rows, min_u64(info->chunk[0],
                                     max_u64(bytes, round_bytes) / column->estimated_row_bytes));
    }
    return rows;
}

/* Sizes the tasks of each column, and returns the most rows that a slice may have. */
static uint64_t size_tasks(const struct layout *layout, struct table *table, uint32_t rank_count,
                           uint64_t round_bytes)
{
    uint64_t wanted = round_bytes / SLICE_BYTES_PER_ROW, most = MAX_SLICE_ROWS;
    vec_each (column, &table->columns) {
        column->is_filter_column |= column->object == table->seq;
        column->estimated_row_bytes = estimated_row_bytes(layout, column->object);
        uint64_t chunk_rows = input_chunk_rows(layout, column, round_bytes);
        column->task_rows = max_u64(chunk_rows, round_bytes / 4 / column->estimated_row_bytes);
        wanted = max_u64(wanted, chunk_rows);
        most = min_u64(most, column->task_rows * (column->is_filter_column ? 1 : TASKS_PER_SLICE));
        if (column->object->has_pointers) /* all ranks send theirs to one */
            column->task_rows = max_u64(1, column->task_rows / rank_count);
    }
    return min_u64(wanted, most);
}

static void cut_span(struct row_map *row_map, const struct table *table, struct span span,
                     uint64_t slice_rows, uint32_t rank_count)
{
    uint64_t end = min_u64(span.end, table->rows), rows = end - min_u64(span.start, end);
    uint64_t count = divide_up(rows, slice_rows);
    if (count > 1 || rows / rank_count >= MIN_SHARED_SLICE_ROWS)
        count = min_u64(rows, round_up(count, rank_count));
    for (uint64_t first = span.start; first < end; count--) {
        struct slice slice = {.table = (uint32_t)(table - row_map->tables.at),
                              .first = first,
                              .rows = divide_up(end - first, count)};
        vec_append(&row_map->slices, slice);
        first += slice.rows;
    }
}

void slices_cut(struct row_map *row_map, uint32_t rank_count, uint64_t round_bytes)
{
    uint64_t turn = 0;
    vec_each (table, &row_map->tables) {
        uint64_t slice_rows = size_tasks(row_map->layout, table, rank_count, round_bytes);
        table->first_slice = row_map->slices.count;
        if (table->is_counts)
            continue;
        if (table->choice) {
            vec_each (span, &table->choice->spans)
                cut_span(row_map, table, *span, slice_rows, rank_count);
        } else {
            cut_span(row_map, table, (struct span){.start = 0, .end = table->rows}, slice_rows,
                     rank_count);
        }

        /* Ranks mostly see the inputs in their own order. Small tables go round. */
        size_t count = table->slice_count = row_map->slices.count - table->first_slice;
        for (size_t i = 0; i < count; i++)
            row_map->slices.at[table->first_slice + i].owner =
                (uint32_t)(count < rank_count ? turn++ % rank_count : i * rank_count / count);
    }
}
