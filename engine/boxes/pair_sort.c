#include "boxes/pair_sort.h"

#include "comm/comm.h"
#include "util/radix_sort.h"

#define BUCKET_LIST (UINT64_C(1) << 63)
#define WORD sizeof(uint64_t)

enum {
    SELECT_BITS = 6,
    SELECT_DIGITS = 1 << SELECT_BITS,
};

/* The first pair of each bucket but the first, as far as its digits are known. */
struct splitters {
    uint64_t count;
    uint64_t *pairs;
    uint64_t *before; /* how many smaller pairs have those digits too */
    bool *is_cut;     /* by box */
    unsigned unknown_bits, next_bits;
    uint64_t *counts; /* by splitter and next digit; those that agree so far use the first's */
};

void pair_sort_free(struct pair_sort *sort)
{
    free(sort->starts);
}

static bool read_list(const struct pair_sort *sort, uint64_t index, struct buffer *list,
                      struct error *error)
{
    return spill_store_read(&sort->store->spill, pair_store_list(sort->part, index), list, error);
}

#define for_each_pair(pair, list)                                                                  \
    for (const uint64_t *(pair) = (const uint64_t *)(list)->data,                                  \
                        *end_of_##pair = (pair) ? (pair) + (list)->size / WORD : NULL;             \
         (pair) != end_of_##pair; (pair)++)

static bool count_boxes(struct pair_sort *sort, struct buffer *list, struct error *error)
{
    uint64_t *starts = sort->starts = xcalloc(sort->box_count + 1, WORD);
    unsigned row_bits = sort->store->row_bits;
    bool ok = true;
    for (uint64_t i = 0; ok && i < sort->store->parts[sort->part].lists; i++) {
        ok = read_list(sort, i, list, error);
        list->size = ok ? list->size : 0;
        for_each_pair (pair, list)
            starts[(*pair >> row_bits) + 1]++;
    }
    if (!comm_all_ok(ok, error))
        return false;
    comm_allreduce_sum(starts, sort->box_count + 1);
    for (uint64_t box = 0; box < sort->box_count; box++)
        starts[box + 1] += starts[box];
    return true;
}

static uint64_t box_at(const struct pair_sort *sort, uint64_t position)
{
    return upper_bound(sort->starts, sort->box_count + 1, WORD, position) - 1;
}

static void count_digits(struct splitters *splitters, unsigned row_bits, const struct buffer *list)
{
    for_each_pair (pair, list) {
        if (!splitters->is_cut[*pair >> row_bits])
            continue;
        uint64_t known = *pair >> splitters->unknown_bits << splitters->unknown_bits;
        size_t i = lower_bound(splitters->pairs, splitters->count, WORD, known);
        if (i < splitters->count && splitters->pairs[i] == known)
            splitters->counts[i * SELECT_DIGITS + ((*pair - known) >> splitters->next_bits)]++;
    }
}

static void choose_digits(struct splitters *splitters)
{
    const uint64_t *counts = splitters->counts;
    for (uint64_t i = 0, known = 0; i < splitters->count; i++) {
        if (splitters->pairs[i] != known)
            counts = splitters->counts + i * SELECT_DIGITS;
        known = splitters->pairs[i];
        uint64_t digit = 0;
        while (digit + 1 < SELECT_DIGITS && splitters->before[i] >= counts[digit])
            splitters->before[i] -= counts[digit++];
        splitters->pairs[i] |= digit << splitters->next_bits;
    }
}

static bool find_splitters(const struct pair_sort *sort, uint64_t *pairs, uint64_t count,
                           struct buffer *list, struct error *error)
{
    unsigned row_bits = sort->store->row_bits;
    AUTO_FREE uint64_t *before = xcalloc(count, WORD);
    AUTO_FREE bool *is_cut = xcalloc(sort->box_count, sizeof *is_cut);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t position = (i + 1) * sort->bucket_pairs, box = box_at(sort, position);
        pairs[i] = box << row_bits;
        before[i] = position - sort->starts[box];
        is_cut[box] = true;
    }
    struct splitters splitters = {
        .count = count, .pairs = pairs, .before = before, .is_cut = is_cut, .next_bits = row_bits};
    while (count && splitters.next_bits) {
        AUTO_FREE uint64_t *counts = splitters.counts = xcalloc(count * SELECT_DIGITS, WORD);
        splitters.unknown_bits = splitters.next_bits;
        splitters.next_bits -= (unsigned)min_u64(SELECT_BITS, splitters.next_bits);
        bool ok = true;
        for (uint64_t i = 0; ok && i < sort->store->parts[sort->part].lists; i++) {
            ok = read_list(sort, i, list, error);
            if (ok)
                count_digits(&splitters, row_bits, list);
        }
        if (!comm_all_ok(ok, error))
            return false;
        comm_allreduce_sum(counts, count * SELECT_DIGITS);
        choose_digits(&splitters);
    }
    return true;
}

/* Appends to each rank's message its buckets' numbers and pairs. */
static void address_pairs(const uint64_t *splitters, uint64_t bucket_count,
                          const struct buffer *list, struct exchange *exchange)
{
    AUTO_FREE uint64_t *ends = xcalloc(bucket_count + 1, WORD);
    AUTO_FREE uint32_t *buckets = xcalloc(list->size / WORD, sizeof *buckets);
    AUTO_FREE uint64_t *grouped = xmalloc(list->size);
    size_t i = 0, bucket = 0;
    for_each_pair (pair, list) {
        if ((bucket && *pair < splitters[bucket - 1]) ||
            (bucket + 1 < bucket_count && *pair >= splitters[bucket]))
            bucket = upper_bound(splitters, bucket_count - 1, WORD, *pair);
        ends[(buckets[i++] = (uint32_t)bucket) + 1]++;
    }
    for (bucket = 0; bucket < bucket_count; bucket++)
        ends[bucket + 1] += ends[bucket];
    i = 0;
    for_each_pair (pair, list)
        grouped[ends[buckets[i++]]++] = *pair;
    for (uint64_t next = 0, start = 0; next < bucket_count; start = ends[next++]) {
        if (ends[next] == start)
            continue;
        put_u64(&exchange->to[next % comm_size()], next);
        put_bytes(&exchange->to[next % comm_size()],
                  bytes_of(grouped + start, (ends[next] - start) * WORD));
    }
}

bool pair_sort_distribute(struct pair_sort *sort, struct error *error)
{
    struct spill_store *spill = &sort->store->spill;
    const struct part_pairs *part = &sort->store->parts[sort->part];
    uint64_t bucket_count = max_u64(1, divide_up(part->count, sort->bucket_pairs));
    AUTO_FREE uint64_t *splitters = xcalloc(bucket_count, WORD);
    AUTO_BUFFER struct buffer list = {0};
    if (!count_boxes(sort, &list, error) ||
        !find_splitters(sort, splitters, bucket_count - 1, &list, error))
        return false;

    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    for (uint64_t i = 0; comm_any(i < part->lists); i++) {
        bool ok = sort->is_needed_again
                      ? read_list(sort, i, &list, error)
                      : spill_store_take(spill, pair_store_list(sort->part, i), &list, error);
        if (ok)
            address_pairs(splitters, bucket_count, &list, &exchange);
        comm_alltoallv(&exchange);
        for (struct bytes rest = buffer_bytes(&exchange.inbox); ok && rest.size;) {
            uint64_t bucket = get_u64(&rest);
            ok = spill_store_add(spill, BUCKET_LIST | bucket, get_bytes(&rest), 0, error);
        }
        if (!comm_all_ok(ok, error))
            return false;
    }
    return true;
}

bool pair_sort_take(struct pair_sort *sort, uint64_t bucket, struct buffer *pairs,
                    struct error *error)
{
    return spill_store_take(&sort->store->spill, BUCKET_LIST | bucket, pairs, error);
}

/* By radix, for which the spread of a bucket's pairs leaves few digits. */
static void sort_words(struct buffer *words)
{
    uint64_t least = UINT64_MAX, most = 0;
    for_each_pair (word, words) {
        least = min_u64(least, *word);
        most = max_u64(most, *word);
    }
    if (!words->size)
        return;
    size_t count = words->size / sizeof least;
    words->data = radix_sort(words->data, count, count, sizeof least, least, most - least);
    words->capacity = words->size;
}

bool pair_sort_finish(struct pair_sort *sort, uint64_t bucket, struct buffer *pairs)
{
    uint64_t first = bucket * sort->bucket_pairs, count = pairs->size / WORD;
    if (count != min_u64(sort->bucket_pairs, sort->starts[sort->box_count] - first))
        return false;
    sort_words(pairs);
    unsigned row_bits = sort->store->row_bits;
    uint64_t *at = (uint64_t *)pairs->data, checksum = 0, last = 0;
    for (uint64_t i = 0, box = box_at(sort, first); i < count; i++) {
        while (sort->starts[box + 1] <= first + i)
            box++;
        if (at[i] >> row_bits != box || (i && at[i] <= last))
            return false;
        last = at[i];
        checksum += scramble(last);
        at[i] -= box << row_bits;
    }
    __atomic_fetch_add(&sort->checksum, checksum, __ATOMIC_RELAXED);
    return true;
}
