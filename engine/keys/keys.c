#include "keys/keys.h"

#include <inttypes.h>

#include "comm/comm.h"
#include "keys/global_index.h"
#include "keys/key_from.h"
#include "util/text.h"

static const enum derivation ways[] = {DERIVED_BY_KEY, DERIVED_BY_WINDOW};

static bool is_global(const struct keys *keys)
{
    return keys->events.plan && keys->events.plan->options->keys.scope == SCOPE_GLOBAL;
}

/* What is derived cannot be read, so no rule can work on it. */
static bool check_rules(const struct plan *plan, struct error *error)
{
    for_each_object (object, plan) {
        for_each_variant (variant, object->entry) {
            enum derivation how = variant_info(plan->catalog, variant)->fields.is_derived;
            if ((how != DERIVED_COLUMN && how != DERIVED_COUNTS) || object->action == ACTION_DROP)
                continue;
            if (object->rule_kind != RULE_CONCAT || object->axis != 0 || object->ops.count)
                return fail(error,
                            "%s: %s is made for the keys, so it can only be concatenated or "
                            "dropped; leave out the rule for it",
                            plan_input(plan, variant->first_input), object->entry->path);
        }
    }
    return true;
}

bool keys_open(struct keys *keys, const struct plan *plan, const input_entry_list *input_entries,
               struct reader *reader, unsigned threads, uint64_t most_bytes, struct error *error)
{
    bool ok = events_open(&keys->events, plan, input_entries, threads, most_bytes, error) &&
              check_rules(plan, error);
    for (size_t i = 0; ok && is_global(keys) && i < COUNT_OF(ways); i++)
        ok = !events_demand(&keys->events, ways[i]) ||
             global_index_load(&keys->events, reader, ways[i], error);
    return ok;
}

void keys_free(struct keys *keys)
{
    events_close(&keys->events);
    free(keys->requests.at);
    buffer_free(&keys->probes.words);
    buffer_free(&keys->matches);
    free(keys->counts.at);
    *keys = (struct keys){0};
}

static bool read_probes(struct keys *keys, struct reader *reader, struct seq_request *request,
                        struct error *error)
{
    const struct events *events = &keys->events;
    const struct row_range *range = &request->range;
    const struct key_spec *key = &events->plan->options->keys.spec;
    struct key_rows *probes = &keys->probes;
    if (request->how == DERIVED_BY_KEY) {
        bool ok = text_equal(range->group, key->table)
                      ? events_read_keys(events, reader, range, probes, error)
                      : key_rows_read(probes, events->plan, reader, range, 0, error);
        request->signed_words = probes->signed_words;
        return ok;
    }
    enum number_kind kind;
    uint64_t *times = (uint64_t *)buffer_extend(&probes->words, range->rows * sizeof *times);
    if (!numbers_read(times, &kind, events->plan, reader, range, key->window.at[WINDOW_TIME],
                      error))
        return false;
    for (uint64_t row = 0; row < range->rows; row++)
        times[row] = time_key_of(times[row], kind, events->clock);
    probes->rows += range->rows;
    return true;
}

/* -1 and 2^64 - 1 have the same bits, but are different events. */
static bool differs_in_sign(const uint64_t *key, uint64_t mixed_words)
{
    for (; mixed_words; mixed_words &= mixed_words - 1) {
        if (key[__builtin_ctzll(mixed_words)] >> 63)
            return true;
    }
    return false;
}

static bool refuse_row(const struct keys *keys, struct reader *reader,
                       const struct seq_request *request, uint64_t row, const uint64_t *probe,
                       bool is_ambiguous, struct error *error)
{
    const struct plan *plan = keys->events.plan;
    const struct key_spec *key = &plan->options->keys.spec;
    struct row_range place = {request->range.input, request->range.group,
                              request->range.first + row, 1};
    bool by_key = request->how == DERIVED_BY_KEY;
    uint64_t time;
    enum number_kind kind;
    if (!by_key &&
        !numbers_read(&time, &kind, plan, reader, &place, key->window.at[WINDOW_TIME], error))
        return false;
    AUTO_FREE char *value = by_key ? key_text(probe, keys->probes.width, request->signed_words)
                                   : number_text(time, kind);
    error_set(error, "%s: row %" PRIu64 " of %s has the %s %s", plan_input(plan, place.input),
              place.first, place.group, by_key ? "key" : "time", value);
    if (is_ambiguous)
        return fail(error, "%s, which %s lists twice; add the columns that tell them apart to -k",
                    error->text, key->table);
    return fail(error,
                "%s, which no event in %s has; give such rows a value with --key-missing=-1%s",
                error->text, key->table,
                is_global(keys) || plan->set->inputs.count == 1
                    ? ""
                    : ", or look in all inputs with --key-scope=global");
}

static bool store_matches(const struct keys *keys, struct reader *reader,
                          const struct seq_request *request, uint64_t first, struct error *error)
{
    const uint64_t *matches = (const uint64_t *)keys->matches.data + first;
    uint64_t width = keys->probes.width, mixed_words = 0;
    int64_t missing = keys->events.plan->options->keys.missing;
    if (request->how == DERIVED_BY_KEY && keys->events.keys.width)
        mixed_words = request->signed_words ^ keys->events.keys.signed_words;
    for (uint64_t row = 0; row < request->range.rows; row++) {
        const uint64_t *probe = key_words(&keys->probes) + (first + row) * width;
        uint64_t match = differs_in_sign(probe, mixed_words) ? JOIN_NO_ROW : matches[row];
        request->seq[row] = match == JOIN_NO_ROW ? missing : (int64_t)match;
        if (match == SEVERAL_ROWS || request->seq[row] == UNSET)
            return refuse_row(keys, reader, request, row, probe, match == SEVERAL_ROWS, error);
    }
    return true;
}

/* Requests that share a launch of the join. */
struct batch {
    struct seq_request *at;
    size_t count;
};

static bool match(struct keys *keys, struct reader *reader, struct batch batch, enum derivation how,
                  bool ok, struct error *error)
{
    struct events *events = &keys->events;
    struct key_rows *probes = &keys->probes;
    probes->rows = probes->words.size = 0;
    vec_each (request, &batch) {
        if (request->how != how)
            continue;
        ok = ok &&
             (is_global(keys) || events_load(events, reader, request->range.input, how, error));
        if (!probes->rows)
            probes->width = how == DERIVED_BY_KEY ? events->keys.width : 1;
        ok = ok && read_probes(keys, reader, request, error);
    }

    uint64_t *matches = (uint64_t *)buffer_resize(&keys->matches, probes->rows * sizeof *matches);
    if (is_global(keys))
        ok = comm_all_ok(ok, error);
    if (ok && (is_global(keys) || probes->rows))
        (is_global(keys) ? global_index_search : events_search)(events, how, key_words(probes),
                                                                probes->rows, matches);

    uint64_t first = 0;
    vec_each (request, &batch) {
        if (request->how != how)
            continue;
        ok = ok && store_matches(keys, reader, request, first, error);
        first += request->range.rows;
    }
    return ok;
}

/* As many requests from `first` on as there is room for, and at least one if any is left. */
static struct batch next_batch(const struct keys *keys, size_t first)
{
    struct batch batch = {first < keys->requests.count ? &keys->requests.at[first] : NULL, 0};
    uint64_t room = keys->events.most_bytes / ((keys->events.keys.width + 2) * sizeof(uint64_t));
    for (uint64_t rows = 0; first + batch.count < keys->requests.count; batch.count++) {
        rows += batch.at[batch.count].range.rows;
        if (rows > room && batch.count)
            break;
    }
    return batch;
}

bool keys_finish(struct keys *keys, struct reader *reader, bool ok, struct error *error)
{
    for (size_t done = 0;;) {
        struct batch batch = next_batch(keys, done);
        if (is_global(keys) ? !comm_any(batch.count > 0) : batch.count == 0)
            break;
        for (size_t i = 0; i < COUNT_OF(ways); i++)
            ok = match(keys, reader, batch, ways[i], ok, error);
        done += batch.count;
    }
    keys->requests.count = 0;
    return ok;
}

bool keys_request(struct keys *keys, struct reader *reader, struct seq_request request,
                  struct error *error)
{
    if (keys->requests.count && !is_global(keys) &&
        keys->requests.at->range.input != request.range.input &&
        !keys_finish(keys, reader, true, error))
        return false;
    vec_append(&keys->requests, request);
    return true;
}

static void fill_counts(const struct keys *keys, struct piece_data *data)
{
    const struct piece *piece = &data->piece;
    size_t low = 0;
    for (size_t high = keys->counts.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct seq_count *count = &keys->counts.at[middle];
        if (count->object == piece->head.object
                ? events_input_of(&keys->events, count->value) < piece->head.input
                : count->object < piece->head.object)
            low = middle + 1;
        else
            high = middle;
    }
    const struct seq_count *counts = keys->counts.at + low + piece->source[0];
    int64_t *values = (int64_t *)data->values;
    for (uint64_t row = 0; row < piece->box.count[0]; row++) {
        for (uint64_t column = piece->source[1]; column < piece->source[1] + piece->box.count[1];
             column++)
            *values++ = column ? (int64_t)counts[row].count : counts[row].value;
    }
}

bool keys_derive(struct keys *keys, struct reader *reader, struct piece_data *data,
                 struct error *error)
{
    const struct plan *plan = keys->events.plan;
    const struct piece *piece = &data->piece;
    enum derivation how = piece->head.is_derived;
    if (how == DERIVED_COLUMN)
        return key_from_fill(plan, reader, data, error);
    if (how == DERIVED_COUNTS) {
        fill_counts(keys, data);
        return true;
    }
    const char *group = plan->objects[plan->objects[piece->head.object].entry->parent].entry->path;
    struct row_range range = {piece->head.input, group, piece->source[0], piece->box.count[0]};
    return keys_request(keys, reader,
                        (struct seq_request){range, how, .seq = (int64_t *)data->values}, error);
}
