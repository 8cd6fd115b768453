#include "keys/seq_counts.h"

#include <math.h>

#include "comm/comm.h"
#include "util/arith.h"
#include "util/log.h"

/* For a row's key, match, .seq and pair, and the table that counts it. */
#define BYTES_PER_ROW 64

static uint64_t range_rows(const struct seq_join *join)
{
    return join->events.most_bytes / BYTES_PER_ROW;
}

static uint64_t block_of(uint64_t object, uint64_t input)
{
    return object << 32 | input;
}

/* Rows of one .seq in one input, for a rank that can see them. */
struct seq_range {
    uint32_t object; /* the .seq_cnt */
    uint32_t input;
    uint64_t how, first, rows;
};

/* By entry. */
struct count_link {
    uint32_t counted_by; /* of a .seq: its .seq_cnt, or 0 */
    uint32_t new_info;   /* of a .seq_cnt: 1 + the index of its computed object_info */
};

static bool find_links(const struct plan *plan, struct count_link *links)
{
    bool any = false;
    for_each_object (object, plan) {
        for_each_variant (variant, object->entry) {
            if (object->action == ACTION_DROP ||
                variant_info(plan->catalog, variant)->fields.is_derived != DERIVED_COUNTS)
                continue;
            AUTO_FREE char *path = path_beside(object->entry->path, plan->key->seq);
            uint32_t seq = catalog_find(plan->catalog, path, NULL);
            if (seq != NOT_FOUND)
                links[seq].counted_by = object->id;
            links[object->id].new_info = 1 + variant->info;

            any = true;
        }
    }
    return any;
}

static bool check_all_countable(const struct plan *plan, const struct count_link *links,
                                const input_entry_list *input_entries, struct error *error)
{
    AUTO_FREE uint32_t *seq_input = xcalloc(plan->object_count, sizeof *seq_input); /* from 1 */
    for (size_t first = 0, end = 0; first < input_entries->count;) {
        uint32_t input = input_entries->at[first].input;
        for (; end < input_entries->count && input_entries->at[end].input == input; end++)
            seq_input[links[input_entries->at[end].entry].counted_by] = 1 + input;
        for (; first < end; first++) {
            const struct input_entry *input_entry = &input_entries->at[first];
            const char *path = plan->objects[input_entry->entry].entry->path;
            if (!links[input_entry->entry].new_info || !input_entry->rows ||
                seq_input[input_entry->entry] == 1 + input)
                continue;
            AUTO_FREE char *drop = suggest_rule(plan->objects[input_entry->entry].entry, RULE_DROP);
            return fail(error,
                        "%s: %s must be made again, but its group has no keys to count; leave it "
                        "out with --rule %s",
                        plan_input(plan, input), path, drop);
        }
    }
    return true;
}

static void send_ranges(const struct seq_join *join, const struct count_link *links,
                        const input_entry_list *input_entries, struct exchange *exchange)
{
    const struct plan *plan = join->events.plan;
    double along = 0;
    vec_each (input_entry, input_entries) {
        struct seq_range range = {.object = links[input_entry->entry].counted_by,
                                  .input = input_entry->input,
                                  .how =
                                      plan->catalog->infos.at[input_entry->info].fields.is_derived};
        for (; range.object && range.first < input_entry->rows; range.first += range_rows(join)) {
            range.rows = min_u64(range_rows(join), input_entry->rows - range.first);
            along = fmod(along + M_SQRT2, 1); /* irrational steps spread evenly */
            put_struct(&exchange->to[input_reader(&plan->set->inputs.at[range.input],
                                                  comm_topology(), along)],
                       &range, sizeof range);
        }
    }
    comm_alltoallv(exchange);
}

static bool ask_for_seq(struct seq_join *join, struct reader *reader, const struct seq_range *range,
                        int64_t *seq, struct error *error)
{
    const struct plan *plan = join->events.plan;
    const char *group = plan->objects[plan->objects[range->object].entry->parent].entry->path;
    struct row_range rows = {
        .input = range->input, .group = group, .first = range->first, .rows = range->rows};
    if (range->how != NOT_DERIVED)
        return seq_join_request(join, reader, rows, range->how, seq, error);

    enum number_kind kind;
    if (!numbers_read((uint64_t *)seq, &kind, plan, reader, &rows, plan->key->seq, error))
        return false;
    if (kind == NUMBER_REAL)
        return fail(
            error, "%s: the keys in %s are no integers; make them again with h5concat keys --force",
            plan_input(plan, range->input), group);
    const struct event_source *source = &join->events.sources[range->input];
    for (uint64_t row = 0; row < range->rows; row++)
        seq[row] += (uint64_t)seq[row] < source->rows ? (int64_t)source->first_row : 0;
    return true;
}

/* Each count goes to the rank that scanned the input that has its event. */
static void count_and_send(seq_count_list *counts, struct seq_join *join,
                           const struct seq_range *ranges, size_t range_count, const int64_t *seq,
                           uint64_t *pairs)
{
    const struct input *inputs = join->events.plan->set->inputs.at;
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    for (size_t i = 0; i < range_count; seq += ranges[i++].rows) {
        uint64_t found =
            join_device_count(&join->events.device, (const uint64_t *)seq, ranges[i].rows, pairs);
        for (const uint64_t *pair = pairs; pair < pairs + 2 * found; pair += 2) {
            uint32_t input = events_input_of(&join->events, (int64_t)pair[0]);
            struct seq_count count = {.block = block_of(ranges[i].object, input),
                                      .value = (int64_t)pair[0],
                                      .count = pair[1]};
            put_struct(&exchange.to[input_scan_rank(&inputs[input], comm_topology())], &count,
                       sizeof count);
        }
    }
    comm_alltoallv(&exchange);
    for (struct bytes rest = buffer_bytes(&exchange.inbox); rest.size;)
        vec_append(counts, *(const struct seq_count *)get_struct(&rest, sizeof(struct seq_count)));
}

/* Counts ranges from the front of `rest`, as many as fit in the room of one. */
static bool count_some(seq_count_list *counts, struct seq_join *join, struct reader *reader,
                       struct bytes *rest, int64_t *seq, uint64_t *pairs, struct error *error)
{
    const struct seq_range *ranges = (const struct seq_range *)rest->data;
    size_t count = 0;
    bool ok = true;
    for (uint64_t rows = 0; ok && rest->size && rows + ranges[count].rows <= range_rows(join);
         rows += ranges[count++].rows)
        ok = ask_for_seq(join, reader, get_struct(rest, sizeof *ranges), seq + rows, error);
    if (!comm_all_ok(seq_join_finish(join, reader, ok, error), error))
        return false;
    count_and_send(counts, join, ranges, count, seq, pairs);
    return true;
}

static int compare_counts(const void *left, const void *right)
{
    const struct seq_count *a = left, *b = right;
    return a->block == b->block ? (a->value > b->value) - (a->value < b->value)
                                : compare_u64(a->block, b->block);
}

static void combine(seq_count_list *counts)
{
    vec_sort(counts, compare_counts);
    size_t kept = 0;
    vec_each (count, counts) {
        if (kept && compare_counts(&counts->at[kept - 1], count) == 0)
            counts->at[kept - 1].count += count->count;
        else
            counts->at[kept++] = *count;
    }
    counts->count = kept;
}

static bool count_all(seq_count_list *counts, struct seq_join *join, struct reader *reader,
                      struct bytes ranges, struct error *error)
{
    AUTO_FREE int64_t *seq = xmalloc(range_rows(join) * sizeof *seq);
    AUTO_FREE uint64_t *pairs = xmalloc(2 * sizeof *pairs * range_rows(join));
    size_t all = ranges.size, distinct = range_rows(join);
    while (comm_any(ranges.size > 0)) {
        if (all)
            log_progress("counting", 1 - (double)ranges.size / (double)all);
        if (!count_some(counts, join, reader, &ranges, seq, pairs, error))
            return false;
        if (counts->count > 2 * distinct) { /* so that memory follows events, not rows */
            combine(counts);
            distinct = max_u64(distinct, counts->count);
        }
    }
    combine(counts);
    return true;
}

static int compare_input_entries(const void *left, const void *right)
{
    const struct input_entry *a = left, *b = right;
    return a->input == b->input ? compare_u64(a->entry, b->entry) : compare_u64(a->input, b->input);
}

static void list_input_entries(struct seq_counts *counts, const struct count_link *links,
                               const input_entry_list *scanned)
{
    input_entry_list *entries = &counts->input_entries;
    vec_each (input_entry, scanned) {
        if (!links[input_entry->entry].new_info)
            vec_append(entries, *input_entry);
    }
    vec_each (count, &counts->list) {
        uint32_t object = (uint32_t)(count->block >> 32);
        if (count == counts->list.at || count[-1].block != count->block)
            vec_append(entries, (struct input_entry){.entry = object,
                                                     .input = (uint32_t)count->block,
                                                     .info = links[object].new_info - 1});
        vec_last(entries)->rows++;
    }
    vec_sort(entries, compare_input_entries);
}

bool seq_counts_compute(struct seq_counts *counts, struct seq_join *join, struct reader *reader,
                        struct error *error)
{
    const struct plan *plan = join->events.plan;
    const input_entry_list *scanned = &plan->scan->input_entries;
    AUTO_FREE struct count_link *links = xcalloc(plan->object_count, sizeof *links);
    if (!find_links(plan, links))
        return true;
    if (!comm_all_ok(check_all_countable(plan, links, scanned, error), error))
        return false;
    AUTO_EXCHANGE struct exchange ranges = exchange_new();
    send_ranges(join, links, scanned, &ranges);
    if (!count_all(&counts->list, join, reader, buffer_bytes(&ranges.inbox), error))
        return false;
    list_input_entries(counts, links, scanned);
    return true;
}

void seq_counts_fill(const struct seq_counts *counts, struct piece_data *data)
{
    const struct piece *piece = &data->piece;
    const struct seq_count *count = counts->list.at;
    count += lower_bound(&count->block, counts->list.count, sizeof *count,
                         block_of(piece->head.object, piece->head.input));
    count += piece->source[0];
    int64_t *values = (int64_t *)data->values;
    for (uint64_t row = 0; row < piece->box.count[0]; row++, count++) {
        for (uint64_t i = 0; i < piece->box.count[1]; i++)
            *values++ = piece->source[1] + i ? (int64_t)count->count : count->value;
    }
}

void seq_counts_free(struct seq_counts *counts)
{
    free(counts->list.at);
    free(counts->input_entries.at);
}
