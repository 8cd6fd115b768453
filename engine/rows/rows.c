#include "rows/rows.h"

#include "plan/loss_check.h"
#include "rows/buckets.h"
#include "rows/count_pass.h"
#include "rows/row_checks.h"
#include "rows/row_sums.h"
#include "rows/slices.h"
#include "rows/tables.h"

/* At most: every row may wait, with its mark. */
static uint64_t waiting_bytes(const struct row_map *row_map)
{
    uint64_t bytes = 0;
    vec_each (table, &row_map->tables) {
        vec_each (column, &table->columns)
            bytes += table->rows * (column->estimated_row_bytes + sizeof(uint32_t));
    }
    return bytes;
}

bool row_job_open(struct row_job *row_job, struct plan *plan, struct row_inputs row_inputs,
                  struct error *error)
{
    struct row_map *row_map = row_inputs.row_map = &row_job->row_map;
    if (!options_move_rows(&plan->options->rows))
        return true;
    const char *scratch = plan->options->rows.scratch;
    if (!comm_all_ok((!scratch || spill_store_check_folder(scratch, error)) &&
                         tables_find(row_map, plan, error) && row_checks_conflicts(row_map, error),
                     error))
        return false;
    slices_cut(row_map, comm_size(), row_inputs.round_bytes);
    row_job->scratch = spill_store_folder(plan->options, plan->set->output, waiting_bytes(row_map));
    event_offsets_open(&row_job->event_offsets, row_map, row_job->scratch, row_inputs.round_bytes);
    if (!count_pass_run(&row_inputs, &row_job->event_offsets, error) ||
        !comm_all_ok((!comm_is_root() || row_checks_sums(row_map, error)) &&
                         row_checks_losses(row_map, error),
                     error))
        return false;
    if (!plan->options->dry_run)
        row_job->redistributor =
            redistributor_new(&row_inputs, &row_job->event_offsets, row_job->scratch);
    buckets_shape_largest(row_map);
    return true;
}

void row_job_shape_part(struct row_job *row_job, uint32_t part)
{
    buckets_shape_part(&row_job->row_map, part);
    row_checks_set_counts(&row_job->row_map);
}

void row_job_free(struct row_job *row_job)
{
    redistributor_free(row_job->redistributor);
    event_offsets_close(&row_job->event_offsets);
    free(row_job->scratch);
    row_map_free(&row_job->row_map);
}
