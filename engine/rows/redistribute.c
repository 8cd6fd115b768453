#include "rows/redistribute.h"

#include "layout/schedule.h"
#include "rows/packer.h"
#include "util/threads.h"

struct dealer {
    struct feed feed;
    struct sweep sweep;
    struct packer packer;
    struct shelf shelf;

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
    *dealer = (struct dealer){*feed, .packer = {&dealer->feed, .ledger = ledger},
                              .shelf = {scratch, .most_bytes = feed->round_bytes / 2 * 3}};
    sweep_open(&dealer->sweep, &dealer->feed, SWEEP_ALL);
    return dealer;
}

void dealer_free(struct dealer *dealer)
{
    if (!dealer)
        return;
    sweep_close(&dealer->sweep);
    packer_free(&dealer->packer);
    shelf_free(&dealer->shelf);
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

static bool shelve(struct dealer *dealer, const struct lot_head *lot, struct error *error)
{
    bool ok = shelf_add(&dealer->shelf, lot->bucket.number,
                        (struct bytes){(const unsigned char *)lot, lot->size}, lot->rows, error);
    note_if_full(dealer, &lot->bucket);
    return ok;
}

static bool deal_round(struct dealer *dealer, struct error *error)
{
    if (!packer_pack_round(&dealer->packer, &dealer->sweep, error))
        return false;
    AUTO_MAIL struct mail mail = mail_new();
    bool ok = true;
    vec_each (packing, &dealer->packer.packings) {
        for (struct bytes rest = buffer_bytes(&packing->lots); rest.size;) {
            const struct lot_head *lot = get_lot(&rest);
            uint32_t owner = bucket_owner(dealer->feed.mapping, &lot->bucket, team_size());
            if (owner == team_rank())
                ok = ok && shelve(dealer, lot, error);
            else
                buffer_append(&mail.to[owner], lot, lot->size);
        }
    }
    packer_clear(&dealer->packer);
    mail_exchange(&mail);
    for (struct bytes rest = buffer_bytes(&mail.inbox); ok && rest.size;)
        ok = shelve(dealer, get_lot(&rest), error);
    return team_agree(ok, error);
}

/* A bucket on its way from the shelf into a task. */
struct unpacking {
    struct target *target;
    struct buffer lots;
    unsigned char *values; /* NULL once there is nothing left to do */
    uint64_t checksum;
};

static bool start_unpacking(struct dealer *dealer, const struct bucket *bucket, struct round *round,
                            struct unpacking *unpacking, struct error *error)
{
    struct target *target = unpacking->target = target_in(dealer, bucket);
    if (!shelf_take(&dealer->shelf, bucket->number, &unpacking->lots, error))
        return false;
    struct round_task task = {.task = task_for(dealer, bucket)};
    if (target->is_variable) {
        task.parcels = xcalloc(1, sizeof *task.parcels);
        task.parcels->part = (struct part){
            {bucket->target, .input = target->entry->uses->first_input}, .box = task.task.box};
        unpacking->checksum =
            lots_unpack_flat(target, buffer_bytes(&unpacking->lots), &task.parcels->flat);
    } else {
        task.values = arena_adopt(&round->memory, xmalloc(bucket->rows * target_row_bytes(target)));
    }
    unpacking->values = task.values;
    vec_append(&round->tasks, task);
    return true;
}

static bool finish_unpacking(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread, (void)error;
    struct unpacking *own = (struct unpacking *)context + index;
    if (own->values)
        own->checksum = lots_unpack(own->target, buffer_bytes(&own->lots), own->values);
    return true;
}

/* A quarter of a round at a time, or one bucket, so that their lots take little room. */
static bool unpack_some(struct dealer *dealer, struct round *round, uint64_t *weight,
                        struct error *error)
{
    AUTO_VEC VEC(struct unpacking) batch = {0};
    bool ok = true;
    for (uint64_t most = *weight + dealer->feed.round_bytes / 4;
         ok && dealer->written < dealer->full.count && *weight < most;) {
        const struct bucket *bucket = &dealer->full.at[dealer->written++];
        vec_append(&batch, (struct unpacking){0});
        ok = start_unpacking(dealer, bucket, round, vec_last(&batch), error);
        *weight += weight_of(dealer, bucket);
    }
    ok = ok && parallel_for(dealer->feed.threads, batch.count, finish_unpacking, batch.at, error);
    vec_each (unpacking, &batch) {
        unpacking->target->checksum += unpacking->checksum;
        buffer_free(&unpacking->lots);
    }
    return ok;
}

/* In the order in which they filled, so that a dataset lies in the file much as it is read. */
static bool unpack_full(struct dealer *dealer, struct round *round, struct error *error)
{
    bool ok = true;
    uint64_t weight = 0;
    while (ok && dealer->written < dealer->full.count && weight < dealer->feed.round_bytes / 4 * 3)
        ok = unpack_some(dealer, round, &weight, error);
    dealer->full_bytes -= weight;
    return team_agree(ok, error);
}

bool dealer_fill_round(struct dealer *dealer, struct round *round, double *left,
                       struct error *error)
{
    for (;;) {
        struct {
            uint64_t expected, written, full, full_bytes, undealt;
        } all = {dealer->expected, dealer->written, dealer->full.count, dealer->full_bytes,
                 sweep_left(&dealer->sweep) + ledger_counts_left(dealer->packer.ledger)};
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
