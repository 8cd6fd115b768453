#include "rows/count_pass.h"

#include "util/arith.h"
#include "util/log.h"

/* Words, so that the ranks can add them up. */
struct tally {
    uint64_t dropped;
    uint64_t leading, trailing; /* those of them before the first row that stays, and after */
};

struct headcount {
    struct mapping *mapping;
    struct ledger *ledger;
    struct mail claims;
    struct tally *tallies; /* by slice */
};

static bool mark_events(void *context, const struct sifted *sifted, struct error *error)
{
    (void)error;
    uint64_t *bits = ((struct headcount *)context)->mapping->events.kept_bits;
    for (uint64_t i = 0, row = sifted->slice->first; i < sifted->slice->rows; i++, row++)
        bits[row / 64] |= (uint64_t)sifted->kept[i] << row % 64;
    return true;
}

static bool count_rows(void *context, const struct sifted *sifted, struct error *error)
{
    (void)error;
    struct headcount *headcount = context;
    struct tally *tally = &headcount->tallies[sifted->slice - headcount->mapping->slices.at];
    uint64_t rows = sifted->slice->rows;
    for (uint64_t row = 0; row < rows; row++)
        tally->dropped += !sifted->kept[row];
    while (tally->leading < rows && !sifted->kept[tally->leading])
        tally->leading++;
    while (tally->leading < rows && !sifted->kept[rows - 1 - tally->trailing])
        tally->trailing++;
    if (sifted->table->seq)
        ledger_claim(headcount->ledger, sifted, &headcount->claims);
    return true;
}

static bool sweep_through(struct headcount *headcount, const struct feed *feed,
                          enum sweep_goal goal, struct error *error)
{
    const struct sweep_hooks hooks = {headcount, .begin_slice = goal == SWEEP_EVENTS ? mark_events
                                                                                     : count_rows};
    struct sweep sweep;
    sweep_open(&sweep, feed, goal);
    bool ok = true;
    while (ok && team_any(sweep_left(&sweep) > 0)) {
        if (!feed->mapping->plan->options->quiet && sweep.errands.count)
            log_progress("counting", (double)sweep.done / (double)sweep.errands.count);
        ok = sweep_round(&sweep, &hooks, error) &&
             ledger_deliver(headcount->ledger, &headcount->claims, error);
    }
    sweep_close(&sweep);
    return ok;
}

static bool find_kept_events(struct headcount *headcount, const struct feed *feed,
                             struct error *error)
{
    struct mapping *mapping = headcount->mapping;
    struct event_map *events = &mapping->events;
    if (events->table != NOT_FOUND && table_is_filtered(&mapping->tables.at[events->table])) {
        uint64_t words = divide_up(events->rows, 64);
        events->kept_bits = arena_adopt(&mapping->arena, xcalloc(words, sizeof(uint64_t)));
        if (!sweep_through(headcount, feed, SWEEP_EVENTS, error))
            return false;
        team_sum(events->kept_bits, words); /* no two ranks set the same bit */
    }
    mapping_settle_events(mapping);
    return true;
}

static void settle_table(const struct headcount *headcount, struct table *table)
{
    const struct mapping *mapping = headcount->mapping;
    uint64_t kept = 0;
    for (size_t i = table->first_slice; i < table->first_slice + table->slice_count; i++) {
        struct slice *slice = &mapping->slices.at[i];
        struct tally tally = headcount->tallies[i];
        slice->kept_before = kept;
        kept += slice->rows - tally.dropped;
        slice->first += tally.leading;
        slice->rows -= tally.leading + tally.trailing;
    }
    if (table->seq || table->is_counts)
        return;
    for (uint32_t part = 0; part <= mapping->part_count; part++)
        table->part_starts[part] = mapping_share_start(mapping, kept, part);
    table->order = mapping_order(mapping, kept);
}

bool headcount_take(const struct feed *feed, struct ledger *ledger, struct error *error)
{
    struct mapping *mapping = feed->mapping;
    AUTO_FREE struct tally *tallies = xcalloc(mapping->slices.count, sizeof *tallies);
    struct headcount headcount = {mapping, ledger, mail_new(), tallies};
    bool ok = find_kept_events(&headcount, feed, error) &&
              sweep_through(&headcount, feed, SWEEP_DECIDERS, error);
    mail_free(&headcount.claims);
    if (!ok || !ledger_settle(ledger, error))
        return false;
    team_sum(&tallies->dropped, mapping->slices.count * sizeof *tallies / sizeof(uint64_t));
    vec_each (table, &mapping->tables)
        settle_table(&headcount, table);
    return true;
}
