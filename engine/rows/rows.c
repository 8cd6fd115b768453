#include "rows/rows.h"

#include "read/scratch.h"
#include "rows/buckets.h"
#include "rows/count_pass.h"
#include "rows/earlier_offsets.h"
#include "rows/row_checks.h"
#include "rows/row_sums.h"
#include "rows/segments.h"
#include "rows/slices.h"
#include "rows/tables.h"

/* At most: every row may wait, with its row index. */
static uint64_t waiting_bytes(const struct row_map *row_map)
{
    uint64_t bytes = 0;
    vec_each (table, &row_map->tables) {
        vec_each (column, &table->columns)
            bytes += table->rows * (column->estimated_row_bytes + sizeof(uint32_t));
    }
    return bytes;
}

static bool find_tables(struct row_map *row_map, struct error *error)
{
    if (!tables_find(row_map, error))
        return false;
    return row_checks_conflicts(row_map, error) && earlier_offsets_check(row_map->layout, error);
}

static bool check_kept_rows(struct row_map *row_map, const struct options *options,
                            struct error *error)
{
    if (comm_is_root() && !row_sums_check(row_map, error))
        return false;
    return row_checks_losses(row_map, options, error);
}

bool rows_open(struct row_job *rows, struct layout *layout, const struct options *options,
               struct value_source computed, struct error *error)
{
    struct row_map *row_map = &rows->row_map;
    *row_map =
        (struct row_map){.layout = layout,
                         .options = &options->rows,
                         .key_options = &options->keys,
                         .part_count = options_part_count(&options->rows),
                         .sorts_by_event = options->rows.shuffle != UNSET || options->rows.key_sort,
                         .events.table = NOT_FOUND};
    rows->inputs = (struct row_inputs){.row_map = row_map,
                                       .computed = computed,
                                       .threads = layout->resources.threads,
                                       .round_bytes = layout->resources.round_bytes};
    if (!options_move_rows(&options->rows))
        return true;
    if (layout->plan->rules->has_wide_tables)
        return fail(
            error,
            "%s: the tables of these files span several groups, whose rows would not move "
            "together; merge them whole, and then select rows with the format's own library",
            layout_input(layout, 0));
    if (!comm_all_ok(find_tables(row_map, error), error))
        return false;
    slices_cut(row_map, comm_size(), rows->inputs.round_bytes);
    return true;
}

bool rows_count(struct row_job *rows, const struct options *options, struct error *error)
{
    struct row_map *row_map = &rows->row_map;
    if (!options_move_rows(&options->rows))
        return true;
    rows->scratch = scratch_folder(options, row_map->layout->set->output, waiting_bytes(row_map));
    event_offsets_open(&rows->event_offsets, row_map, rows->scratch, rows->inputs.round_bytes);
    if (!count_pass_run(&rows->inputs, &rows->event_offsets, error))
        return false;
    vec_each (segments, &row_map->segments) {
        if (!segments_place(*segments, &rows->inputs, &rows->event_offsets, error))
            return false;
    }
    return comm_all_ok(check_kept_rows(row_map, options, error), error);
}

void rows_shape(struct row_job *rows, const struct options *options)
{
    if (!options_move_rows(&options->rows))
        return;
    if (!options->dry_run)
        rows->redistributor = redistributor_new(&rows->inputs, &rows->event_offsets, rows->scratch);
    buckets_shape_largest(&rows->row_map);
}

bool rows_size_buckets(struct row_job *rows, struct error *error)
{
    return buckets_size(&rows->row_map, rows->inputs.round_bytes, error);
}

struct task_source rows_begin_part(struct row_job *rows, uint32_t part)
{
    rows->row_map.part = part;
    buckets_shape_part(&rows->row_map, part);
    row_sums_set_counts(&rows->row_map);
    return rows->redistributor ? redistributor_task_source(rows->redistributor)
                               : (struct task_source){0};
}

void rows_free(struct row_job *rows)
{
    redistributor_free(rows->redistributor);
    event_offsets_close(&rows->event_offsets);
    free(rows->scratch);
    row_map_free(&rows->row_map);
}
