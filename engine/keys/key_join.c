/* The join by equal keys. Shards divide the keys by their hash. */

#include <xxhash.h>

#include "comm/comm.h"
#include "keys/global_index.h"
#include "util/arith.h"
#include "util/text.h"

struct key_index {
    struct event_index base;
    struct key_rows keys;
    VEC(uint64_t) shard_rows; /* the row of each key; empty if the keys are one input's */
    uint64_t repeat;          /* as from join_build */
};

static bool build_table(struct join *join, void *context)
{
    struct key_index *index = context;
    const struct key_rows *keys = &index->keys;
    return join_build(join, key_words(keys), keys->rows, keys->width, &index->repeat);
}

static void close_index(struct event_index *base)
{
    struct key_index *index = (struct key_index *)base;
    buffer_free(&index->keys.words);
    free(index->shard_rows.at);
}

/* Only the event table has the columns of --key-from. */
static bool read_keys(const struct event_index *base, struct reader *reader,
                      const struct row_range *range, struct key_rows *keys, struct error *error)
{
    const struct events *events = base->events;
    bool is_table = text_equal(range->group, events->plan->key->table);
    return key_rows_read(keys, events->plan, reader, range,
                         is_table ? events->sources[range->input].source_columns : 0, error);
}

static uint64_t row_at(const struct key_index *index, uint64_t position)
{
    return index->shard_rows.count
               ? index->shard_rows.at[position]
               : index->base.events->sources[index->base.input].first_row + position;
}

static bool refuse_repeat(const struct key_index *index, uint64_t position, uint64_t row,
                          uint64_t other_row, struct error *error)
{
    const struct events *events = index->base.events;
    const struct key_rows *keys = &index->keys;
    const char *table = events->plan->key->table;
    AUTO_FREE char *key =
        key_text(key_words(keys) + position * keys->width, keys->width, keys->signed_words);
    AUTO_FREE char *first = events_row_text(events, min_u64(row, other_row));
    AUTO_FREE char *second = events_row_text(events, max_u64(row, other_row));
    return fail(error,
                "%s lists the event %s twice, in %s and in %s; add the columns that tell them "
                "apart, as in -k %s/run,%s/subrun,%s/evt",
                table, key, first, second, table, table, table);
}

static bool had_seq(const struct events *events, uint64_t row)
{
    return events->sources[events_input_of(events, (int64_t)row)].has_seq;
}

/* In a shard, inputs that bring their .seq may repeat keys, as long as no row asks for those. */
static bool check_repeats(struct key_index *index, struct error *error)
{
    struct events *events = index->base.events;
    const struct key_rows *keys = &index->keys;
    AUTO_FREE uint64_t *firsts = xcalloc(keys->rows, sizeof *firsts);
    join_device_probe(&events->device, &index->base.table, key_words(keys), keys->rows, firsts);
    for (uint64_t i = 0; i < keys->rows; i++) {
        uint64_t row = row_at(index, i), first_row = row_at(index, firsts[i]);
        if (row != first_row &&
            !(index->shard_rows.count && had_seq(events, row) && had_seq(events, first_row)))
            return refuse_repeat(index, i, row, first_row, error);
    }
    for (uint64_t i = 0; i < index->shard_rows.count; i++) {
        if (firsts[i] != i)
            index->shard_rows.at[firsts[i]] = SEVERAL_ROWS;
    }
    return true;
}

static bool index_keys(struct key_index *index, struct error *error)
{
    index->base.width = index->keys.width;
    index->base.signed_words = index->keys.signed_words;
    if (!index->keys.rows)
        return true;
    join_device_build(&index->base.events->device, &index->base.table, build_table, index);
    return index->repeat == JOIN_NO_ROW || check_repeats(index, error);
}

static bool load_input(struct event_index *base, struct reader *reader,
                       const struct row_range *range, struct error *error)
{
    struct key_index *index = (struct key_index *)base;
    index->keys.rows = index->keys.width = index->keys.words.size = 0;
    if (range->rows && !read_keys(base, reader, range, &index->keys, error))
        return false;
    return index_keys(index, error);
}

static uint32_t shard_of(const struct event_index *base, const uint64_t *key)
{
    return (uint32_t)(XXH3_64bits(key, base->width * sizeof *key) % comm_size());
}

/* The first event sets the width of all keys. */
static bool agree_on_width(struct key_index *index, struct reader *reader, struct error *error)
{
    const struct events *events = index->base.events;
    const struct input_set *set = events->plan->set;
    uint32_t input = 0;
    while (input < set->inputs.count && !events_of(events, input).rows)
        input++;
    bool ok = true;
    struct key_rows first = {0};
    if (input < set->inputs.count &&
        input_scan_rank(&set->inputs.at[input], comm_topology()) == comm_rank()) {
        struct row_range range = events_of(events, input);
        range.rows = 1;
        ok = read_keys(&index->base, reader, &range, &first, error);
        buffer_free(&first.words);
    }
    comm_allreduce_sum(&first.width, 1);
    index->base.width = index->keys.width = first.width;
    return comm_all_ok(ok, error);
}

static void agree_on_signs(struct key_rows *keys)
{
    uint64_t votes[MAX_KEY_WIDTH];
    for (int i = 0; i < MAX_KEY_WIDTH; i++)
        votes[i] = keys->signed_words >> i & 1;
    comm_allreduce_sum(votes, MAX_KEY_WIDTH);
    for (int i = 0; i < MAX_KEY_WIDTH; i++)
        keys->signed_words |= (uint64_t)(votes[i] > 0) << i;
}

static bool send_keys(struct event_index *base, struct reader *reader,
                      const struct row_range *range, struct exchange *exchange, struct error *error)
{
    struct key_rows keys = {.width = base->width};
    bool ok = read_keys(base, reader, range, &keys, error);
    ((struct key_index *)base)->keys.signed_words |= keys.signed_words;
    uint64_t first_row = base->events->sources[range->input].first_row + range->first;
    for (uint64_t i = 0; i < keys.rows; i++) {
        const uint64_t *key = key_words(&keys) + i * keys.width;
        struct buffer *message = &exchange->to[shard_of(base, key)];
        put_u64(message, first_row + i);
        put_struct(message, key, keys.width * sizeof *key);
    }
    buffer_free(&keys.words);
    return ok;
}

static void receive_keys(struct event_index *base, struct bytes rest)
{
    struct key_index *index = (struct key_index *)base;
    size_t size = base->width * sizeof(uint64_t);
    for (; rest.size; index->keys.rows++) {
        vec_append(&index->shard_rows, get_u64(&rest));
        buffer_append(&index->keys.words, get_struct(&rest, size), size);
    }
}

static bool load_shard(struct event_index *base, struct reader *reader, struct error *error)
{
    struct key_index *index = (struct key_index *)base;
    if (!agree_on_width(index, reader, error))
        return false;
    if (!global_index_distribute(base, reader, send_keys, receive_keys, error))
        return false;
    agree_on_signs(&index->keys);
    return comm_all_ok(index_keys(index, error), error);
}

static void search(struct event_index *base, const uint64_t *keys, uint64_t count, uint64_t *rows)
{
    const struct key_index *index = (struct key_index *)base;
    if (!index->keys.rows) {
        for (uint64_t i = 0; i < count; i++)
            rows[i] = JOIN_NO_ROW;
        return;
    }
    join_device_probe(&base->events->device, &base->table, keys, count, rows);
    for (uint64_t i = 0; i < count; i++)
        rows[i] = rows[i] == JOIN_NO_ROW ? JOIN_NO_ROW : row_at(index, rows[i]);
}

static char *probe_text(const struct event_index *base, struct reader *reader,
                        const struct row_range *row, struct error *error)
{
    struct key_rows key = {0};
    char *text = NULL;
    if (read_keys(base, reader, row, &key, error))
        text = key_text(key_words(&key), key.width, key.signed_words);
    buffer_free(&key.words);
    return text;
}

const struct join_kind key_join = {
    .how = DERIVED_BY_KEY,
    .probe_name = "key",
    .index_size = sizeof(struct key_index),
    .close = close_index,
    .load_input = load_input,
    .load_shard = load_shard,
    .shard_of = shard_of,
    .read_probes = read_keys,
    .search = search,
    .probe_text = probe_text,
};
