#include "io/dealer.h"

#include "io/headcount.h"
#include "model/lot.h"
#include "model/schedule.h"

struct dealer {
    struct feed feed;
    struct ledger *ledger;
    struct sweep sweep;
    run_list runs; /* of the slice in hand */
    struct mail lots;
    struct shelf shelf;
    struct buffer unpacked;

    /* Of this rank's buckets that are expected. */
    uint32_t part;
    task_filter *wanted;
    uint64_t expected, written;
    VEC(struct bucket) full;
    uint64_t full_bytes;
};

struct dealer *dealer_new(const struct feed *feed, struct ledger *ledger, const char *scratch)
{
    struct dealer *dealer = xcalloc(1, sizeof *dealer);
    *dealer = (struct dealer){*feed, ledger, .lots = mail_new(),
                              .shelf = {scratch, .most_bytes = feed->round_bytes / 2 * 3}};
    sweep_open(&dealer->sweep, &dealer->feed, SWEEP_ALL);
    return dealer;
}

void dealer_free(struct dealer *dealer)
{
    if (!dealer)
        return;
    sweep_close(&dealer->sweep);
    free(dealer->runs.at);
    mail_free(&dealer->lots);
    shelf_free(&dealer->shelf);
    buffer_free(&dealer->unpacked);
    free(dealer->full.at);
    free(dealer);
}

static struct target *target_in(const struct dealer *dealer, const struct bucket *bucket)
{
    return &dealer->feed.mapping->plan->targets[bucket->target];
}

static uint64_t weight_of(const struct dealer *dealer, const struct bucket *bucket)
{
    return sizeof(struct round_task) +
           bucket->rows * column_of(dealer->feed.mapping, target_in(dealer, bucket))->row_weight;
}

static struct task task_for(const struct dealer *dealer, const struct bucket *bucket)
{
    const struct target *target = target_in(dealer, bucket);
    struct task task = {
        .head = {bucket->target, route_of(target), .part_count = target->is_variable}};
    box_set(&task.box, target->rank, NULL, target->dims);
    task.box.start[0] = bucket->first_row;
    task.box.count[0] = bucket->rows;
    return task;
}

static bool is_expected(const struct dealer *dealer, const struct bucket *bucket)
{
    struct task task = task_for(dealer, bucket);
    return bucket->part == dealer->part && dealer->wanted(dealer->feed.mapping->plan, &task);
}

static void note_if_full(struct dealer *dealer, const struct bucket *bucket)
{
    if (shelf_rows(&dealer->shelf, bucket->number) == bucket->rows && is_expected(dealer, bucket)) {
        vec_append(&dealer->full, *bucket);
        dealer->full_bytes += weight_of(dealer, bucket);
    }
}

void dealer_expect(struct dealer *dealer, uint32_t part, task_filter *wanted)
{
    const struct mapping *mapping = dealer->feed.mapping;
    dealer->part = part;
    dealer->wanted = wanted;
    dealer->expected = dealer->written = dealer->full.count = 0;
    vec_each (table, &mapping->tables) {
        vec_each (column, &table->columns) {
            for (uint64_t place = table->part_starts[part];
                 column_is_dealt(column) && place < table->part_starts[part + 1];
                 place += column->bucket_rows) {
                struct bucket bucket = bucket_at(mapping, column, place);
                if (bucket_owner(mapping, &bucket, team_size()) != team_rank())
                    continue;
                dealer->expected += is_expected(dealer, &bucket);
                note_if_full(dealer, &bucket);
            }
        }
    }
}

static bool begin_slice(void *context, const struct sifted *sifted, struct error *error)
{
    struct dealer *dealer = context;
    return headcount_place(dealer->ledger, sifted, &dealer->runs, error);
}

static void deal_task(void *context, const struct sifted *sifted, const struct column *column,
                      struct round_task *task)
{
    struct dealer *dealer = context;
    const struct mapping *mapping = dealer->feed.mapping;
    const struct target *target = column->target;
    const struct box *box = &task->task.box;
    struct rows rows = {column,
                        (uint32_t)(box->start[0] - sifted->slice->first),
                        (uint32_t)box->count[0],
                        {task->values, box->count[0] * target_row_bytes(target)}};
    for (uint64_t row = 0; target == sifted->table->seq && row < rows.count; row++)
        ((int64_t *)task->values)[row] = mapping_event_in_part(mapping, sifted->events[row]);

    AUTO_BUFFER struct buffer flat = {0};
    for (uint32_t i = 0; target->is_variable && i < task->task.head.part_count; i++) {
        buffer_append(&flat, task->parcels[i].flat.data, task->parcels[i].flat.size);
        rows.values = buffer_bytes(&flat);
    }
    lots_make(mapping, &rows, &dealer->runs, dealer->lots.to, team_size());
}

static bool deal_counts(struct dealer *dealer, struct error *error)
{
    struct counted counted = {0};
    bool ok = true;
    for (uint64_t weight = 0; ok && weight < dealer->feed.round_bytes / 4;) {
        ok = ledger_take_counts(dealer->ledger, &counted, error);
        if (!counted.table)
            break;
        const struct column *column = counted.table->columns.at;
        struct run run = {(int64_t)counted.place, 0,
                          (uint32_t)(counted.rows.size / column->row_weight)};
        lots_make(dealer->feed.mapping,
                  &(struct rows){column, 0, run.count, buffer_bytes(&counted.rows)},
                  &(run_list){&run, 1, 1}, dealer->lots.to, team_size());
        weight += counted.rows.size;
    }
    buffer_free(&counted.rows);
    return ok;
}

static bool deal_round(struct dealer *dealer, struct error *error)
{
    if (!sweep_round(&dealer->sweep, &(struct sweep_hooks){begin_slice, deal_task, dealer}, error))
        return false;
    bool ok = deal_counts(dealer, error);
    mail_exchange(&dealer->lots);
    for (struct bytes rest = buffer_bytes(&dealer->lots.inbox); ok && rest.size;) {
        const struct lot_head *lot = get_lot(&rest);
        ok = shelf_add(&dealer->shelf, lot->bucket.number,
                       (struct bytes){(const unsigned char *)lot, lot->size}, lot->rows, error);
        note_if_full(dealer, &lot->bucket);
    }
    return team_agree(ok, error);
}

static bool unpack(struct dealer *dealer, const struct bucket *bucket, struct round *round,
                   struct error *error)
{
    struct target *target = target_in(dealer, bucket);
    if (!shelf_take(&dealer->shelf, bucket->number, &dealer->unpacked, error))
        return false;
    struct round_task task = {.task = task_for(dealer, bucket)};
    if (target->is_variable) {
        task.parcels = xcalloc(1, sizeof *task.parcels);
        task.parcels->part = (struct part){
            {bucket->target, .input = target->entry->uses->first_input}, .box = task.task.box};
        lots_unpack_flat(target, buffer_bytes(&dealer->unpacked), &task.parcels->flat);
    } else {
        task.values = arena_adopt(&round->memory, xmalloc(bucket->rows * target_row_bytes(target)));
        lots_unpack(target, buffer_bytes(&dealer->unpacked), task.values);
    }
    vec_append(&round->tasks, task);
    return true;
}

/* In the order in which they filled, so that a dataset lies in the file much as it is read. */
static bool unpack_full(struct dealer *dealer, struct round *round, struct error *error)
{
    bool ok = true;
    for (uint64_t weight = 0;
         ok && dealer->written < dealer->full.count && weight < dealer->feed.round_bytes;) {
        const struct bucket *bucket = &dealer->full.at[dealer->written++];
        ok = unpack(dealer, bucket, round, error);
        weight += weight_of(dealer, bucket);
        dealer->full_bytes -= weight_of(dealer, bucket);
    }
    return team_agree(ok, error);
}

bool dealer_fill_round(struct dealer *dealer, struct round *round, double *left,
                       struct error *error)
{
    for (;;) {
        struct {
            uint64_t expected, written, full, full_bytes, undealt;
        } all = {dealer->expected, dealer->written, dealer->full.count, dealer->full_bytes,
                 sweep_left(&dealer->sweep) + ledger_counts_left(dealer->ledger)};
        team_sum(&all.expected, sizeof all / sizeof all.expected);
        *left = all.written < all.expected ? 1 - (double)all.written / (double)all.expected : 0;
        if (all.full == all.expected ||
            all.full_bytes >= team_size() * dealer->feed.round_bytes / 2)
            return unpack_full(dealer, round, error);
        if (!all.undealt)
            return fail(error,
                        "%s: rows are missing that were counted before, so an input has changed "
                        "during the merge; run it again",
                        dealer->feed.mapping->plan->set->output);
        if (!deal_round(dealer, error))
            return false;
    }
}
