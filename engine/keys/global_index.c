#include "keys/global_index.h"

#include <string.h>
#include <xxhash.h>

#include "comm/comm.h"
#include "util/arith.h"

#define WORD sizeof(uint64_t)

enum {
    MIN_QUESTIONS = 1 << 10,   /* to one shard at once, however many ranks share its memory */
    SAMPLES_PER_RANK = 1 << 5, /* of windows, to draw the borders by */
};

static uint32_t shard_of(const struct events *events, enum derivation how, const uint64_t *words)
{
    if (how == DERIVED_BY_KEY)
        return (uint32_t)(XXH3_64bits(words, events->keys.width * WORD) % comm_size());
    size_t low = 0;
    for (size_t high = events->borders.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (events->borders.at[middle] <= *words)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

/* That a rank handles at once, each with a row. */
static uint64_t most_keys(const struct events *events)
{
    return events->most_bytes / ((events->keys.width + 1) * WORD);
}

/* Moves on to the next rows that this rank is to read. It starts as zeros. */
static bool next_rows(const struct events *events, struct row_range *rows_to_read)
{
    const struct input_set *set = events->plan->set;
    uint64_t first = rows_to_read->first + rows_to_read->rows;
    for (uint32_t input = rows_to_read->input; input < set->inputs.count; input++, first = 0) {
        *rows_to_read = events_of(events, input);
        if (first < rows_to_read->rows &&
            input_scan_rank(&set->inputs.at[input], comm_topology()) == comm_rank()) {
            rows_to_read->first = first;
            rows_to_read->rows = min_u64(rows_to_read->rows - first, most_keys(events) / 4);
            return true;
        }
    }
    *rows_to_read = (struct row_range){.input = (uint32_t)set->inputs.count};
    return false;
}

/* The first event sets the width of all keys. */
static bool agree_on_width(struct events *events, struct reader *reader, struct error *error)
{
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
        ok = events_read_keys(events, reader, &range, &first, error);
        buffer_free(&first.words);
    }
    comm_allreduce_sum(&first.width, 1);
    events->keys.width = first.width;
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

static bool post_keys(struct events *events, struct reader *reader,
                      const struct row_range *rows_to_read, struct exchange *exchange,
                      struct error *error)
{
    struct key_rows keys = {.width = events->keys.width};
    bool ok = events_read_keys(events, reader, rows_to_read, &keys, error);
    events->keys.signed_words |= keys.signed_words;
    for (uint64_t i = 0; i < keys.rows; i++) {
        const uint64_t *key = key_words(&keys) + i * keys.width;
        struct buffer *message = &exchange->to[shard_of(events, DERIVED_BY_KEY, key)];
        put_u64(message, events->sources[rows_to_read->input].first_row + rows_to_read->first + i);
        put_struct(message, key, keys.width * WORD);
    }
    buffer_free(&keys.words);
    return ok;
}

static void take_keys(struct events *events, struct bytes rest)
{
    size_t size = events->keys.width * WORD;
    for (; rest.size; events->keys.rows++) {
        vec_append(&events->rows, get_u64(&rest));
        buffer_append(&events->keys.words, get_struct(&rest, size), size);
    }
}

/* The borders are not known yet, so windows are first dealt out like cards. */
static bool post_windows(const struct events *events, struct reader *reader,
                         const struct row_range *rows_to_read, struct exchange *exchange,
                         struct error *error)
{
    AUTO_VEC window_list windows = {0};
    bool ok = events_read_windows(events, reader, rows_to_read, &windows, error);
    vec_each (window, &windows) {
        if (window->start < window->end)
            put_struct(&exchange->to[window->row % comm_size()], window, sizeof *window);
    }
    return ok;
}

static void take_windows(struct events *events, struct bytes rest)
{
    while (rest.size)
        vec_append(&events->windows,
                   *(const struct join_window *)get_struct(&rest, sizeof(struct join_window)));
}

static int compare_words(const void *left, const void *right)
{
    return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* A window goes to every shard whose time it shares, so any two that overlap meet in one. */
static void divide_time(struct events *events)
{
    window_list *windows = &events->windows;
    AUTO_BUFFER struct buffer samples = {0};
    for (size_t i = 0; windows->count && i < SAMPLES_PER_RANK; i++)
        put_u64(&samples, windows->at[windows->count * i / SAMPLES_PER_RANK].start);
    comm_allgather(&samples);
    size_t count = samples.size / WORD;
    if (count == 0)
        return;
    qsort(samples.data, count, WORD, compare_words);
    for (uint32_t rank = 1; rank < comm_size(); rank++)
        vec_append(&events->borders, ((const uint64_t *)samples.data)[count * rank / comm_size()]);

    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    vec_each (window, windows) {
        uint32_t last = shard_of(events, DERIVED_BY_WINDOW, &(uint64_t){window->end - 1});
        for (uint32_t shard = shard_of(events, DERIVED_BY_WINDOW, &window->start); shard <= last;)
            put_struct(&exchange.to[shard++], window, sizeof *window);
    }
    comm_alltoallv(&exchange);
    windows->count = 0;
    take_windows(events, buffer_bytes(&exchange.inbox));
}

bool global_index_load(struct events *events, struct reader *reader, enum derivation how,
                       struct error *error)
{
    bool by_key = how == DERIVED_BY_KEY;
    if (by_key && !agree_on_width(events, reader, error))
        return false;
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    for (struct row_range rows_to_read = {0}; comm_any(next_rows(events, &rows_to_read));) {
        if (!comm_all_ok(!rows_to_read.rows ||
                             (by_key
                                  ? post_keys(events, reader, &rows_to_read, &exchange, error)
                                  : post_windows(events, reader, &rows_to_read, &exchange, error)),
                         error))
            return false;
        comm_alltoallv(&exchange);
        (by_key ? take_keys : take_windows)(events, buffer_bytes(&exchange.inbox));
    }
    if (by_key)
        agree_on_signs(&events->keys);
    else
        divide_time(events);
    return comm_all_ok(events_index(events, how, error), error);
}

/* Each rank has sent the number of its questions, and then those. */
static void answer(struct events *events, enum derivation how, uint64_t width,
                   const struct buffer *inbox, struct exchange *answers)
{
    AUTO_BUFFER struct buffer questions = {0};
    AUTO_FREE uint64_t *counts = xcalloc(comm_size(), sizeof *counts);
    struct bytes rest = buffer_bytes(inbox);
    uint64_t total = 0;
    for (uint32_t rank = 0; rank < comm_size(); total += counts[rank++]) {
        size_t size = (counts[rank] = get_u64(&rest)) * width * WORD;
        buffer_append(&questions, get_struct(&rest, size), size);
    }
    AUTO_FREE uint64_t *rows = xcalloc(total, sizeof *rows);
    events_search(events, how, (const uint64_t *)questions.data, total, rows);
    for (uint64_t rank = 0, first = 0; rank < comm_size(); first += counts[rank++])
        buffer_append(&answers->to[rank], rows + first, counts[rank] * WORD);
}

/* Asks for rows from the front until one shard has had its fill. Returns how many. */
static uint64_t search_some(struct events *events, enum derivation how, uint64_t width,
                            const uint64_t *words, uint64_t count, uint64_t *rows)
{
    const uint64_t same_as_last = UINT64_MAX,
                   most = max_u64(MIN_QUESTIONS, most_keys(events) / comm_size());
    AUTO_EXCHANGE struct exchange questions = exchange_new();
    AUTO_EXCHANGE struct exchange answers = exchange_new();
    AUTO_FREE uint64_t *asked = xcalloc(comm_size(), sizeof *asked);
    for (uint32_t rank = 0; rank < comm_size(); rank++)
        put_u64(&questions.to[rank], 0);

    /* For now, `rows` says which shard was asked. */
    uint64_t taken = 0;
    for (bool is_full = false; !is_full && taken < count; taken++) {
        const uint64_t *key = words + taken * width;
        rows[taken] = same_as_last;
        if (taken && memcmp(key - width, key, width * WORD) == 0)
            continue;
        uint64_t shard = rows[taken] = shard_of(events, how, key);
        put_struct(&questions.to[shard], key, width * WORD);
        is_full = ++asked[shard] == most;
    }
    for (uint32_t rank = 0; rank < comm_size(); rank++)
        memcpy(questions.to[rank].data, &asked[rank], WORD);
    comm_alltoallv(&questions);
    answer(events, how, width, &questions.inbox, &answers);
    comm_alltoallv(&answers);

    AUTO_FREE uint64_t *next = xcalloc(comm_size(), sizeof *next);
    for (uint32_t rank = 1; rank < comm_size(); rank++)
        next[rank] = next[rank - 1] + asked[rank - 1];
    for (uint64_t i = 0; i < taken; i++)
        rows[i] = rows[i] == same_as_last ? rows[i - 1]
                                          : ((const uint64_t *)answers.inbox.data)[next[rows[i]]++];
    return taken;
}

void global_index_search(struct events *events, enum derivation how, const uint64_t *words,
                         uint64_t count, uint64_t *rows)
{
    uint64_t width = how == DERIVED_BY_KEY ? events->keys.width : 1;
    if (comm_size() == 1 || width == 0) { /* with no width, there are no events anywhere */
        events_search(events, how, words, count, rows);
        return;
    }
    for (uint64_t done = 0; comm_any(done < count);)
        done += search_some(events, how, width, words + done * width, count - done, rows + done);
}
