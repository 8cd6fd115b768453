#include "rows/event_offsets.h"

#include "util/arith.h"

struct stake {
    uint32_t bin, slice;
    uint32_t index, rows; /* the index counts the slice's claims */
    int64_t event;
};

struct grant {
    uint32_t bin, slice;
    uint64_t index, start; /* from the bin's first row */
};

/* The piles are numbered by bin, for its claims and later its counts, and after those by slice. */
static uint64_t slice_pile(const struct ledger *ledger, uint64_t slice)
{
    return ledger->bin_tables.count + slice;
}

static void add_bins(struct ledger *ledger, uint32_t table, uint64_t per_part)
{
    ledger->tables[table] = (struct bins){ledger->bin_tables.count, per_part};
    for (uint64_t i = 0; i < per_part * ledger->mapping->part_count; i++)
        vec_append(&ledger->bin_tables, table);
}

void ledger_open(struct ledger *ledger, struct mapping *mapping, const char *scratch,
                 uint64_t round_bytes)
{
    *ledger = (struct ledger){mapping,
                              {scratch, .most_bytes = round_bytes / 2},
                              round_bytes,
                              .tables = xcalloc(mapping->tables.count, sizeof(struct bins))};
    /* A bin then has about as many rows as a slice, and no more claims than that. */
    for (uint32_t i = 0; i < mapping->tables.count; i++) {
        const struct table *table = &mapping->tables.at[i];
        uint64_t per_part = max_u64(1, divide_up(table->slice_count, mapping->part_count));
        if (table->seq)
            add_bins(ledger, i, per_part);
        if (table->counts != NOT_FOUND)
            add_bins(ledger, table->counts, per_part);
    }
    ledger->bin_starts = xcalloc(ledger->bin_tables.count, sizeof *ledger->bin_starts);
}

void ledger_close(struct ledger *ledger)
{
    shelf_free(&ledger->shelf);
    free(ledger->tables);
    free(ledger->bin_tables.at);
    free(ledger->bin_starts);
}

static uint32_t bin_of(const struct ledger *ledger, uint32_t table, int64_t event)
{
    const struct mapping *mapping = ledger->mapping;
    struct bins bins = ledger->tables[table];
    uint32_t part = mapping_event_part(mapping, event);
    uint64_t start = mapping_share_start(mapping, mapping->events.kept, part);
    uint64_t width = mapping->events.kept / mapping->part_count / bins.per_part + 1;
    uint64_t index = event < 0 ? 0 : min_u64(((uint64_t)event - start) / width, bins.per_part - 1);
    return (uint32_t)(bins.first + part * bins.per_part + index);
}

/* Sorted by their event, or by the first event of their part. */
static void find_runs(const struct mapping *mapping, const struct sifted *sifted, bool by_event,
                      run_list *runs)
{
    int64_t key = 0, last = 0;
    runs->count = 0;
    for (uint32_t row = 0; row < sifted->slice->rows; row++) {
        int64_t event = sifted->events[row];
        if (!sifted->kept[row])
            continue;
        if (event != last)
            key = by_event ? event
                           : (int64_t)mapping_share_start(mapping, mapping->events.kept,
                                                          mapping_event_part(mapping, event));
        last = event;
        runs_add(runs, key, row);
    }
    runs_sort(runs);
}

static void claim_runs(const struct ledger *ledger, const struct sifted *sifted, uint32_t table,
                       const run_list *runs, struct mail *mail)
{
    struct stake stake = {.slice = (uint32_t)(sifted->slice - ledger->mapping->slices.at)};
    vec_each (run, runs) {
        stake.rows += run->count;
        if (run < vec_last(runs) && run[1].key == run->key)
            continue;
        stake.event = run->key;
        stake.bin = bin_of(ledger, table, run->key);
        put_struct(&mail->to[rank_for(stake.bin, team_size())], &stake, sizeof stake);
        stake.index++;
        stake.rows = 0;
    }
}

void ledger_claim(const struct ledger *ledger, const struct sifted *sifted, struct mail *mail)
{
    const struct mapping *mapping = ledger->mapping;
    AUTO_VEC run_list runs = {0};
    find_runs(mapping, sifted, mapping->sorts_by_event, &runs);
    claim_runs(ledger, sifted, sifted->slice->table, &runs, mail);
    if (sifted->table->counts == NOT_FOUND)
        return;
    if (!mapping->sorts_by_event)
        find_runs(mapping, sifted, true, &runs);
    claim_runs(ledger, sifted, sifted->table->counts, &runs, mail);
}

bool ledger_deliver(struct ledger *ledger, struct mail *mail, struct error *error)
{
    mail_exchange(mail);
    bool ok = true;
    for (struct bytes rest = buffer_bytes(&mail->inbox); ok && rest.size;) {
        struct bytes record = {rest.data, sizeof(struct stake)};
        const struct stake *stake = get_struct(&rest, sizeof *stake);
        ok = shelf_add(&ledger->shelf, stake->bin, record, 0, error);
    }
    return team_agree(ok, error);
}

static bool deliver_grants(struct ledger *ledger, struct mail *mail, bool ok, struct error *error)
{
    mail_exchange(mail);
    for (struct bytes rest = buffer_bytes(&mail->inbox); ok && rest.size;) {
        struct bytes record = {rest.data, sizeof(struct grant)};
        const struct grant *grant = get_struct(&rest, sizeof *grant);
        ok = shelf_add(&ledger->shelf, slice_pile(ledger, grant->slice), record, 0, error);
    }
    return team_agree(ok, error);
}

typedef VEC(struct stake) stake_list;

static int compare_stakes(const void *left, const void *right)
{
    const struct stake *a = left, *b = right;
    if (a->event != b->event)
        return a->event < b->event ? -1 : 1;
    return compare_u64(a->slice, b->slice);
}

/* These two return the rows of the bin. */
static uint64_t grant_starts(const struct ledger *ledger, const stake_list *stakes,
                             struct mail *mail)
{
    uint64_t start = 0;
    vec_each (stake, stakes) {
        struct grant grant = {stake->bin, stake->slice, stake->index, start};
        put_struct(&mail->to[ledger->mapping->slices.at[stake->slice].owner], &grant, sizeof grant);
        start += stake->rows;
    }
    return start;
}

static uint64_t count_events(const struct ledger *ledger, const stake_list *stakes,
                             struct buffer *counts)
{
    uint64_t rows = 0, events = 0;
    vec_each (stake, stakes) {
        rows += stake->rows;
        if (stake < vec_last(stakes) && stake[1].event == stake->event)
            continue;
        put_u64(counts, (uint64_t)mapping_event_in_part(ledger->mapping, stake->event));
        put_u64(counts, rows);
        rows = 0;
        events++;
    }
    return events;
}

/* Leaves the bin's rows in its start. */
static bool settle_bin(struct ledger *ledger, uint64_t bin, struct mail *mail, uint64_t *weight,
                       struct error *error)
{
    AUTO_BUFFER struct buffer records = {0};
    AUTO_BUFFER struct buffer counts = {0};
    if (!shelf_take(&ledger->shelf, bin, &records, error))
        return false;
    stake_list stakes = {(struct stake *)records.data, records.size / sizeof(struct stake), 0};
    vec_sort(&stakes, compare_stakes);
    *weight += records.size;
    ledger->bin_starts[bin] = ledger->mapping->tables.at[ledger->bin_tables.at[bin]].is_counts
                                  ? count_events(ledger, &stakes, &counts)
                                  : grant_starts(ledger, &stakes, mail);
    return !counts.size || shelf_add(&ledger->shelf, bin, buffer_bytes(&counts), 0, error);
}

static void add_up_bins(struct ledger *ledger)
{
    team_sum(ledger->bin_starts, ledger->bin_tables.count);
    for (uint64_t bin = 0, place = 0; bin < ledger->bin_tables.count; bin++) {
        uint32_t table = ledger->bin_tables.at[bin];
        struct bins bins = ledger->tables[table];
        uint64_t rows = ledger->bin_starts[bin];
        ledger->bin_starts[bin] = place = bin == bins.first ? 0 : place;
        place += rows;
        ledger->mapping->tables.at[table].part_starts[(bin - bins.first) / bins.per_part + 1] =
            place;
    }
}

bool ledger_settle(struct ledger *ledger, struct error *error)
{
    AUTO_MAIL struct mail mail = mail_new();
    size_t count = ledger->bin_tables.count;
    for (uint64_t bin = 0; team_any(bin < count);) {
        bool ok = true;
        for (uint64_t weight = 0; ok && bin < count && weight < ledger->round_bytes / 2; bin++) {
            if (rank_for(bin, team_size()) == team_rank())
                ok = settle_bin(ledger, bin, &mail, &weight, error);
        }
        if (!deliver_grants(ledger, &mail, ok, error))
            return false;
    }
    add_up_bins(ledger);
    return true;
}

bool ledger_place(struct ledger *ledger, const struct sifted *sifted, run_list *runs,
                  struct error *error)
{
    const struct mapping *mapping = ledger->mapping;
    AUTO_BUFFER struct buffer records = {0};
    if (!shelf_take(&ledger->shelf,
                    slice_pile(ledger, (uint64_t)(sifted->slice - mapping->slices.at)), &records,
                    error))
        return false;
    AUTO_FREE uint64_t *places = xcalloc(sifted->slice->rows, sizeof *places); /* by claim */
    for (struct bytes rest = buffer_bytes(&records); rest.size;) {
        const struct grant *grant = get_struct(&rest, sizeof *grant);
        places[grant->index] = ledger->bin_starts[grant->bin] + grant->start;
    }

    find_runs(mapping, sifted, mapping->sorts_by_event, runs);
    uint64_t *place = places;
    vec_each (run, runs) {
        bool ends_claim = run < vec_last(runs) && run[1].key != run->key;
        run->key = (int64_t)*place;
        *place += run->count;
        place += ends_claim;
    }
    return true;
}

bool ledger_take_counts(struct ledger *ledger, struct counted *counted, struct error *error)
{
    counted->table = NULL;
    while (!counted->table && ledger->next_counts < ledger->bin_tables.count) {
        uint64_t bin = ledger->next_counts++;
        if (!shelf_take(&ledger->shelf, bin, &counted->rows, error))
            return false;
        counted->place = ledger->bin_starts[bin];
        if (counted->rows.size)
            counted->table = &ledger->mapping->tables.at[ledger->bin_tables.at[bin]];
    }
    return true;
}
