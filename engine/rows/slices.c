#include "rows/slices.h"

#include "util/arith.h"

enum {
    SLICE_BYTES_PER_ROW = 256, /* more than its place needs, so that a slice stays in the cache */
    MAX_SLICE_ROWS = 1 << 21,
    MIN_SHARED_SLICE_ROWS = 1 << 12,
    TASKS_PER_SLICE = 8, /* each task looks through all the runs of its slice */
};

/* What values of variable length weigh is unknown until they are read, but no more than all files.
 */
static uint64_t row_weight(const struct plan *plan, const struct target *target)
{
    uint64_t bytes = target->is_variable ? inputs_bytes(plan->set) : 0;
    return max_u64(max_u64(1, target_row_bytes(target)), bytes / max_u64(1, target->dims[0]));
}

/* The rows of an input's chunk, as far as memory allows. Taking fewer decodes it again and again.
 */
static uint64_t input_chunk_rows(const struct plan *plan, const struct column *column,
                                 uint64_t round_bytes)
{
    uint64_t rows = 1;
    for_each_use (use, column->target->entry) {
        const struct form *form = use_form(plan->catalog, use);
        if (!form->chunk)
            continue;
        uint64_t bytes = shape_volume(form->facts.rank, form->chunk) * form->facts.element_size;
        rows = max_u64(rows,
                       min_u64(form->chunk[0], max_u64(bytes, round_bytes) / column->row_weight));
    }
    return rows;
}

static bool decides(const struct table *table, const struct target *target)
{
    vec_each (predicate, &table->predicates) {
        if (predicate->target == target)
            return true;
    }
    return target == table->seq;
}

/* Sizes the tasks of each column, and returns the most rows that a slice may have. */
static uint64_t size_tasks(const struct plan *plan, struct table *table, uint32_t rank_count,
                           uint64_t round_bytes)
{
    uint64_t wanted = round_bytes / SLICE_BYTES_PER_ROW, most = MAX_SLICE_ROWS;
    vec_each (column, &table->columns) {
        column->decides = decides(table, column->target);
        column->row_weight = row_weight(plan, column->target);
        uint64_t chunk_rows = input_chunk_rows(plan, column, round_bytes);
        column->task_rows = max_u64(chunk_rows, round_bytes / 4 / column->row_weight);
        wanted = max_u64(wanted, chunk_rows);
        most = min_u64(most, column->task_rows * (column->decides ? 1 : TASKS_PER_SLICE));
        if (column->target->is_variable) /* all ranks send theirs to one */
            column->task_rows = max_u64(1, column->task_rows / rank_count);
    }
    return min_u64(wanted, most);
}

static void cut_span(struct mapping *mapping, const struct table *table, struct span span,
                     uint64_t slice_rows, uint32_t rank_count)
{
    uint64_t end = min_u64(span.end, table->rows), rows = end - min_u64(span.start, end);
    uint64_t count = divide_up(rows, slice_rows);
    if (count > 1 || rows / rank_count >= MIN_SHARED_SLICE_ROWS)
        count = min_u64(rows, round_up(count, rank_count));
    for (uint64_t first = span.start; first < end; count--) {
        struct slice slice = {(uint32_t)(table - mapping->tables.at), .first = first,
                              .rows = divide_up(end - first, count)};
        vec_append(&mapping->slices, slice);
        first += slice.rows;
    }
}

void slices_cut(struct mapping *mapping, uint32_t rank_count, uint64_t round_bytes)
{
    uint64_t turn = 0;
    vec_each (table, &mapping->tables) {
        uint64_t slice_rows = size_tasks(mapping->plan, table, rank_count, round_bytes);
        table->first_slice = mapping->slices.count;
        if (table->is_counts)
            continue;
        if (table->choice) {
            vec_each (span, &table->choice->spans)
                cut_span(mapping, table, *span, slice_rows, rank_count);
        } else {
            cut_span(mapping, table, (struct span){0, table->rows}, slice_rows, rank_count);
        }

        /* Ranks mostly see the inputs in their own order. Small tables go round. */
        size_t count = table->slice_count = mapping->slices.count - table->first_slice;
        for (size_t i = 0; i < count; i++)
            mapping->slices.at[table->first_slice + i].owner =
                (uint32_t)(count < rank_count ? turn++ % rank_count : i * rank_count / count);
    }
}
