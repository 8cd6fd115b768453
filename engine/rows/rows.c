#include "rows/rows.h"

#include "plan/loss_check.h"
#include "rows/buckets.h"
#include "rows/count_pass.h"
#include "rows/row_checks.h"
#include "rows/slices.h"
#include "rows/sums.h"
#include "rows/tables.h"

/* At most: every row may wait, with its mark. */
static uint64_t waiting_bytes(const struct mapping *mapping)
{
    uint64_t bytes = 0;
    vec_each (table, &mapping->tables) {
        vec_each (column, &table->columns)
            bytes += table->rows * (column->row_weight + sizeof(uint32_t));
    }
    return bytes;
}

bool reshaper_open(struct reshaper *reshaper, struct plan *plan, struct feed feed,
                   struct error *error)
{
    struct mapping *mapping = feed.mapping = &reshaper->mapping;
    if (!options_move_rows(plan->options))
        return true;
    const char *scratch = plan->options->scratch;
    if (!team_agree((!scratch || shelf_check_folder(scratch, error)) &&
                        tables_find(mapping, plan, error) && conflicts_check(mapping, error),
                    error))
        return false;
    slices_cut(mapping, team_size(), feed.round_bytes);
    reshaper->scratch = shelf_folder(plan->options, plan->set->output, waiting_bytes(mapping));
    ledger_open(&reshaper->ledger, mapping, reshaper->scratch, feed.round_bytes);
    if (!headcount_take(&feed, &reshaper->ledger, error) ||
        !team_agree((!team_leads() || sums_check(mapping, error)) &&
                        omissions_check_rows(mapping, error),
                    error))
        return false;
    if (!plan->options->dry_run)
        reshaper->dealer = dealer_new(&feed, &reshaper->ledger, reshaper->scratch);
    buckets_shape_largest(mapping);
    return true;
}

void reshaper_shape_part(struct reshaper *reshaper, uint32_t part)
{
    buckets_shape_part(&reshaper->mapping, part);
    sums_count_part(&reshaper->mapping);
}

void reshaper_free(struct reshaper *reshaper)
{
    dealer_free(reshaper->dealer);
    ledger_close(&reshaper->ledger);
    free(reshaper->scratch);
    mapping_free(&reshaper->mapping);
}
