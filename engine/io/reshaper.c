#include "io/reshaper.h"

#include "io/headcount.h"
#include "model/buckets.h"
#include "model/conflicts.h"
#include "model/omissions.h"
#include "model/slices.h"
#include "model/tables.h"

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
    if (!team_agree(tables_find(mapping, plan, error) && conflicts_check(mapping, error), error))
        return false;
    slices_cut(mapping, team_size(), feed.round_bytes);
    reshaper->scratch = shelf_folder(plan->options, plan->set->output, waiting_bytes(mapping));
    ledger_open(&reshaper->ledger, mapping, reshaper->scratch, feed.round_bytes);
    if (!headcount_take(&feed, &reshaper->ledger, error) ||
        !team_agree(conflicts_check_sums(mapping, error) && omissions_check_rows(mapping, error),
                    error))
        return false;
    if (!plan->options->dry_run)
        reshaper->dealer = dealer_new(&feed, &reshaper->ledger, reshaper->scratch);
    buckets_shape_largest(mapping);
    return true;
}

void reshaper_free(struct reshaper *reshaper)
{
    dealer_free(reshaper->dealer);
    ledger_close(&reshaper->ledger);
    free(reshaper->scratch);
    mapping_free(&reshaper->mapping);
}
