#include "rows/redistribute.h"

#include "layout/schedule.h"
#include "rows/packer.h"
#include "util/threads.h"

struct redistributor {
    struct row_inputs row_inputs;
    struct slice_reader slice_reader;
    struct packer packer;
    struct spill_store spill_store;

    /* Of this rank's buckets that are expected. */
    task_filter *wanted;
    uint64_t expected, written;
    VEC(struct bucket) full;
    uint64_t full_bytes;
};

struct redistributor *redistributor_new(const struct row_inputs *row_inputs,
                                        struct event_offsets *event_offsets, const char *scratch)
{
    struct redistributor *self = xcalloc(1, sizeof *self);
    *self = (struct redistributor){
        .row_inputs = *row_inputs,
        .packer = {.row_inputs = &self->row_inputs, .event_offsets = event_offsets},
        .spill_store = {.folder = scratch, .most_bytes = row_inputs->round_bytes / 2 * 3}};
    slice_reader_open(&self->slice_reader, &self->row_inputs, READ_ALL, NULL);
    return self;
}

void redistributor_free(struct redistributor *self)
{
    if (!self)
        return;
    slice_reader_close(&self->slice_reader);
    packer_free(&self->packer);
    spill_store_free(&self->spill_store);
    free(self->full.at);
    free(self);
}

static struct object_layout *object_in(const struct redistributor *self,
                                       const struct bucket *bucket)
{
    return &self->row_inputs.row_map->layout->objects[bucket->object];
}

static uint64_t estimate_bytes(const struct redistributor *self, const struct bucket *bucket)
{
    return sizeof(struct round_task) +
           bucket->rows *
               column_of(self->row_inputs.row_map, object_in(self, bucket))->estimated_row_bytes;
}

static struct task task_for(const struct redistributor *self, const struct bucket *bucket)
{
    const struct object_layout *object = object_in(self, bucket);
    struct task task = {.head = {.object = bucket->object,
                                 .route = route_of(object),
                                 .piece_count = object->has_pointers}};
    box_set(&task.box, object->rank, NULL, object->dims);
    task.box.start[0] = bucket->first_row;
    task.box.count[0] = bucket->rows;
    return task;
}

static bool is_expected(const struct redistributor *self, const struct bucket *bucket)
{
    struct task task = task_for(self, bucket);
    return bucket->part == self->row_inputs.row_map->part &&
           self->wanted(self->row_inputs.row_map->layout, &task);
}

static void note_if_full(struct redistributor *self, const struct bucket *bucket)
{
    if (spill_store_rows(&self->spill_store, bucket->number) == bucket->rows &&
        is_expected(self, bucket)) {
        vec_append(&self->full, *bucket);
        self->full_bytes += estimate_bytes(self, bucket);
    }
}

static void begin_pass(void *context, task_filter *wanted)
{
    struct redistributor *self = context;
    const struct row_map *row_map = self->row_inputs.row_map;
    uint32_t part = row_map->part;
    self->wanted = wanted;
    self->expected = self->written = self->full.count = 0;
    vec_each (table, &row_map->tables) {
        vec_each (column, &table->columns) {
            for (uint64_t output_row = table->part_starts[part];
                 column_is_sent(column) && output_row < table->part_starts[part + 1];
                 output_row += column->bucket_rows) {
                struct bucket bucket = bucket_at(row_map, column, output_row);
                if (bucket_owner(row_map, &bucket, comm_size()) != comm_rank())
                    continue;
                self->expected += is_expected(self, &bucket);
                note_if_full(self, &bucket);
            }
        }
    }
}

static bool store_batch(struct redistributor *self, const struct row_batch *batch,
                        struct error *error)
{
    bool ok =
        spill_store_add(&self->spill_store, batch->bucket.number,
                        (struct bytes){.data = (const unsigned char *)batch, .size = batch->size},
                        batch->rows, error);
    note_if_full(self, &batch->bucket);
    return ok;
}

static bool send_round(struct redistributor *self, struct error *error)
{
    if (!packer_pack_round(&self->packer, &self->slice_reader, error))
        return false;
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    bool ok = true;
    vec_each (packing, &self->packer.packings) {
        for (struct bytes rest = buffer_bytes(&packing->batches); rest.size;) {
            const struct row_batch *batch = get_row_batch(&rest);
            uint32_t owner = bucket_owner(self->row_inputs.row_map, &batch->bucket, comm_size());
            if (owner == comm_rank())
                ok = ok && store_batch(self, batch, error);
            else
                buffer_append(&exchange.to[owner], batch, batch->size);
        }
    }
    packer_clear(&self->packer);
    comm_alltoallv(&exchange);
    for (struct bytes rest = buffer_bytes(&exchange.inbox); ok && rest.size;)
        ok = store_batch(self, get_row_batch(&rest), error);
    return comm_all_ok(ok, error);
}

/* A bucket on its way from the spill store into a task. */
struct unpacking {
    struct object_layout *object;
    struct buffer batches;
    unsigned char *values; /* NULL once there is nothing left to do */
    uint64_t checksum;
};

static bool start_unpacking(struct redistributor *self, const struct bucket *bucket,
                            struct round *round, struct unpacking *unpacking, struct error *error)
{
    struct object_layout *object = unpacking->object = object_in(self, bucket);
    if (!spill_store_take(&self->spill_store, bucket->number, &unpacking->batches, error))
        return false;
    struct round_task task = {.task = task_for(self, bucket)};
    if (object->has_pointers) {
        task.pieces = xcalloc(1, sizeof *task.pieces);
        task.pieces->piece = (struct piece){
            .head = {.object = bucket->object, .input = object->entry->variants->first_input},
            .box = task.task.box};
        unpacking->checksum = row_batches_unpack_packed(object, buffer_bytes(&unpacking->batches),
                                                        &task.pieces->packed);
    } else {
        task.values = arena_adopt(&round->memory, xmalloc(bucket->rows * object_row_bytes(object)));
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
        own->checksum = row_batches_unpack(own->object, buffer_bytes(&own->batches), own->values);
    return true;
}

/* A quarter of a round at a time, or one bucket, so that their batches take little room. */
static bool unpack_some(struct redistributor *self, struct round *round, uint64_t *estimated_bytes,
                        struct error *error)
{
    AUTO_VEC VEC(struct unpacking) batch = {0};
    bool ok = true;
    for (uint64_t most = *estimated_bytes + self->row_inputs.round_bytes / 4;
         ok && self->written < self->full.count && *estimated_bytes < most;) {
        const struct bucket *bucket = &self->full.at[self->written++];
        vec_append(&batch, (struct unpacking){0});
        ok = start_unpacking(self, bucket, round, vec_last(&batch), error);
        *estimated_bytes += estimate_bytes(self, bucket);
    }
    ok = ok &&
         parallel_for(self->row_inputs.threads, batch.count, finish_unpacking, batch.at, error);
    vec_each (unpacking, &batch) {
        if (ok)
            dataset_checksum_add_sum(round->source.checksums, SUM_AS_SENT, unpacking->object,
                                     unpacking->checksum);
        buffer_free(&unpacking->batches);
    }
    return ok;
}

/* In the order in which they filled, so that a dataset lies in the file much as it is read. */
static bool unpack_full(struct redistributor *self, struct round *round, struct error *error)
{
    bool ok = true;
    uint64_t estimated_bytes = 0;
    while (ok && self->written < self->full.count &&
           estimated_bytes < self->row_inputs.round_bytes / 4 * 3)
        ok = unpack_some(self, round, &estimated_bytes, error);
    self->full_bytes -= estimated_bytes;
    return comm_all_ok(ok, error);
}

/* Sends rows until enough buckets are full. */
static bool next_round(void *context, struct round *round, double *left, struct error *error)
{
    struct redistributor *self = context;
    for (;;) {
        struct {
            uint64_t expected, written, full, full_bytes, unsent;
        } all = {.expected = self->expected,
                 .written = self->written,
                 .full = self->full.count,
                 .full_bytes = self->full_bytes,
                 .unsent = slice_reader_left(&self->slice_reader) +
                           event_offsets_counts_left(self->packer.event_offsets)};
        comm_allreduce_sum(&all.expected, sizeof all / sizeof all.expected);
        *left = all.written < all.expected ? 1 - (double)all.written / (double)all.expected : 0;
        if (all.full == all.expected ||
            all.full_bytes >= comm_size() * self->row_inputs.round_bytes / 2)
            return unpack_full(self, round, error);
        if (!all.unsent)
            return fail(error,
                        "%s: rows are missing that were counted before, so an input has changed "
                        "during the merge; run it again",
                        self->row_inputs.row_map->layout->set->output);
        if (!send_round(self, error))
            return false;
    }
}

struct task_source redistributor_task_source(struct redistributor *self)
{
    return (struct task_source){.begin = begin_pass, .next_round = next_round, .context = self};
}
