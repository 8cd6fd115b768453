#include "keys/seq_join.h"

#include <inttypes.h>

#include "keys/global_index.h"
#include "util/arith.h"

static const struct join_kind *const kinds[] = {&key_join, &window_join};

/* Requests that share a launch of the join. */
struct batch {
    struct seq_request *at;
    size_t count;
};

static bool is_global(const struct seq_join *join)
{
    return join->events.options->scope == SCOPE_GLOBAL;
}

bool seq_join_open(struct seq_join *join, const struct plan *plan,
                   const struct key_options *options, struct resources resources,
                   struct reader *reader, struct error *error)
{
    events_open(&join->events, plan, options, resources);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): it is an array of pointers */
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct join_kind *kind = kinds[i];
        struct event_index *index = xcalloc(1, kind->index_size);
        *index = (struct event_index){.kind = kind, .events = &join->events, .input = NOT_FOUND};
        vec_append(&join->indexes, index);
        if (kind->open && !kind->open(index, error))
            return false;
        bool needs_shard = is_global(join) && events_demand(&join->events, kind->how);
        if (needs_shard && !kind->load_shard(index, reader, error))
            return false;
    }
    return true;
}

void seq_join_close(struct seq_join *join)
{
    events_close(&join->events); /* first, since its device knows the indexes' tables */
    vec_each (index, &join->indexes) {
        (*index)->kind->close(*index);
        free(*index);
    }
    free(join->indexes.at);
    free(join->requests.at);
    buffer_free(&join->probes.words);
    buffer_free(&join->matches);
}

static bool load_input(struct event_index *index, struct reader *reader, uint32_t input,
                       struct error *error)
{
    if (index->input == input)
        return true;
    index->input = input;
    struct row_range all = events_of(index->events, input);
    if (index->kind->load_input(index, reader, &all, error))
        return true;
    index->input = NOT_FOUND;
    return false;
}

static bool read_probes(struct seq_join *join, struct event_index *index, struct reader *reader,
                        struct batch batch, struct error *error)
{
    struct key_rows *probes = &join->probes;
    probes->rows = probes->words.size = probes->signed_words = 0;
    vec_each (request, &batch) {
        if (request->how != index->kind->how)
            continue;
        if (!is_global(join) && !load_input(index, reader, request->range.input, error))
            return false;
        if (!probes->rows)
            probes->width = index->width;
        if (!index->kind->read_probes(index, reader, &request->range, probes, error))
            return false;
        request->signed_words = probes->signed_words;
    }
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

static bool refuse_row(const struct seq_join *join, const struct event_index *index,
                       struct reader *reader, struct row_range range, uint64_t row,
                       bool is_ambiguous, struct error *error)
{
    const struct plan *plan = join->events.plan;
    range.first += row;
    range.rows = 1;
    AUTO_FREE char *value = index->kind->probe_text(index, reader, &range, error);
    if (!value)
        return false;
    error_set(error, "%s: row %" PRIu64 " of %s has the %s %s", plan_input(plan, range.input),
              range.first, range.group, index->kind->probe_name, value);
    if (is_ambiguous)
        return fail(error, "%s, which %s lists twice; add the columns that tell them apart to -k",
                    error->text, plan->key->table);
    return fail(error,
                "%s, which no event in %s has; give such rows a value with --key-missing=-1%s",
                error->text, plan->key->table,
                is_global(join) || plan->set->inputs.count == 1
                    ? ""
                    : ", or look in all inputs with --key-scope=global");
}

static bool store_matches(const struct seq_join *join, const struct event_index *index,
                          struct reader *reader, struct batch batch, struct error *error)
{
    const uint64_t *probe = key_words(&join->probes), *next = (uint64_t *)join->matches.data;
    const uint64_t width = join->probes.width;
    const int64_t missing = join->events.options->missing;
    vec_each (request, &batch) {
        if (request->how != index->kind->how)
            continue;
        uint64_t mixed_words = index->width ? request->signed_words ^ index->signed_words : 0;
        for (uint64_t row = 0; row < request->range.rows; row++, probe += width, next++) {
            uint64_t match = differs_in_sign(probe, mixed_words) ? JOIN_NO_ROW : *next;
            request->seq[row] = match == JOIN_NO_ROW ? missing : (int64_t)match;
            if (match == SEVERAL_ROWS || request->seq[row] == UNSET)
                return refuse_row(join, index, reader, request->range, row, match == SEVERAL_ROWS,
                                  error);
        }
    }
    return true;
}

/* Answers the requests of a batch that are for this index. */
static bool join_batch(struct seq_join *join, struct event_index *index, struct reader *reader,
                       struct batch batch, bool ok, struct error *error)
{
    if (ok)
        ok = read_probes(join, index, reader, batch, error);
    if (is_global(join))
        ok = comm_all_ok(ok, error);
    if (!ok)
        return false;

    uint64_t count = join->probes.rows;
    uint64_t *matches = (uint64_t *)buffer_resize(&join->matches, count * sizeof *matches);
    if (is_global(join))
        global_index_search(index, key_words(&join->probes), count, matches);
    else if (count)
        index->kind->search(index, key_words(&join->probes), count, matches);
    return store_matches(join, index, reader, batch, error);
}

/* As many requests from `first` on as there is room for, and at least one if any is left. */
static struct batch next_batch(const struct seq_join *join, size_t first)
{
    uint64_t width = 0;
    vec_each (index, &join->indexes)
        width = max_u64(width, (*index)->width);
    uint64_t room = join->events.most_bytes / ((width + 2) * sizeof(uint64_t));
    struct batch batch = {.at = first < join->requests.count ? &join->requests.at[first] : NULL};
    for (uint64_t rows = 0; first + batch.count < join->requests.count; batch.count++) {
        rows += batch.at[batch.count].range.rows;
        if (rows > room && batch.count)
            break;
    }
    return batch;
}

bool seq_join_finish(struct seq_join *join, struct reader *reader, bool ok, struct error *error)
{
    for (size_t done = 0;;) {
        struct batch batch = next_batch(join, done);
        bool has_work = batch.count > 0;
        if (is_global(join))
            has_work = comm_any(has_work);
        if (!has_work)
            break;
        vec_each (index, &join->indexes)
            ok = join_batch(join, *index, reader, batch, ok, error);
        done += batch.count;
    }
    join->requests.count = 0;
    return ok;
}

bool seq_join_request(struct seq_join *join, struct reader *reader, struct row_range range,
                      enum derivation how, int64_t *seq, struct error *error)
{
    bool changes_input = join->requests.count && join->requests.at->range.input != range.input;
    if (changes_input && !is_global(join) && !seq_join_finish(join, reader, true, error))
        return false;
    vec_append(&join->requests, (struct seq_request){.range = range, .how = how, .seq = seq});
    return true;
}
