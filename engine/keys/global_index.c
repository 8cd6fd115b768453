#include "keys/global_index.h"

#include <string.h>

#include "util/arith.h"

#define WORD sizeof(uint64_t)

enum {
    MIN_PROBES = 1 << 10 /* to one shard at once, however many ranks share its memory */
};

/* How many probes or events a rank handles at once, each with a row. */
static uint64_t most_at_once(const struct event_index *index)
{
    return index->events->most_bytes / ((index->width + 1) * WORD);
}

/* Moves `range`, which starts as zeros, on to the next events that this rank is to read. */
static bool next_range(const struct event_index *index, struct row_range *range)
{
    const struct input_set *set = index->events->plan->set;
    uint64_t first = range->first + range->rows;
    for (uint32_t input = range->input; input < set->inputs.count; input++, first = 0) {
        *range = events_of(index->events, input);
        if (first < range->rows &&
            input_scan_rank(&set->inputs.at[input], comm_topology()) == comm_rank()) {
            range->first = first;
            range->rows = min_u64(range->rows - first, most_at_once(index) / 4);
            return true;
        }
    }
    *range = (struct row_range){.input = (uint32_t)set->inputs.count};
    return false;
}

bool global_index_distribute(struct event_index *index, struct reader *reader, event_sender *send,
                             event_receiver *receive, struct error *error)
{
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    for (struct row_range range = {0}; comm_any(next_range(index, &range));) {
        if (!comm_all_ok(!range.rows || send(index, reader, &range, &exchange, error), error))
            return false;
        comm_alltoallv(&exchange);
        receive(index, buffer_bytes(&exchange.inbox));
    }
    return true;
}

/* Each rank has sent the number of its probes, and then those. */
static void answer(struct event_index *index, struct bytes rest, struct exchange *answers)
{
    AUTO_BUFFER struct buffer probes = {0};
    AUTO_FREE uint64_t *counts = xcalloc(comm_size(), sizeof *counts);
    uint64_t total = 0;
    for (uint32_t rank = 0; rank < comm_size(); total += counts[rank++]) {
        counts[rank] = get_u64(&rest);
        size_t size = counts[rank] * index->width * WORD;
        buffer_append(&probes, get_struct(&rest, size), size);
    }
    AUTO_FREE uint64_t *rows = xcalloc(total, sizeof *rows);
    index->kind->search(index, (const uint64_t *)probes.data, total, rows);
    for (uint64_t rank = 0, first = 0; rank < comm_size(); first += counts[rank++])
        buffer_append(&answers->to[rank], rows + first, counts[rank] * WORD);
}

/* Sends probes from the front until one shard has all that it can take. Returns how many. */
static uint64_t search_some(struct event_index *index, const uint64_t *probes, uint64_t count,
                            uint64_t *rows)
{
    const uint64_t same_as_last = UINT64_MAX, width = index->width;
    const uint64_t most = max_u64(MIN_PROBES, most_at_once(index) / comm_size());
    AUTO_EXCHANGE struct exchange questions = exchange_new();
    AUTO_EXCHANGE struct exchange answers = exchange_new();
    AUTO_FREE uint64_t *asked = xcalloc(comm_size(), sizeof *asked);
    for (uint32_t rank = 0; rank < comm_size(); rank++)
        put_u64(&questions.to[rank], 0);

    /* For now, `rows` says which shard was asked. */
    uint64_t sent = 0;
    for (bool is_full = false; !is_full && sent < count; sent++) {
        const uint64_t *probe = probes + sent * width;
        rows[sent] = same_as_last;
        if (sent && memcmp(probe - width, probe, width * WORD) == 0)
            continue;
        uint64_t shard = rows[sent] = index->kind->shard_of(index, probe);
        put_struct(&questions.to[shard], probe, width * WORD);
        is_full = ++asked[shard] == most;
    }
    for (uint32_t rank = 0; rank < comm_size(); rank++)
        memcpy(questions.to[rank].data, &asked[rank], WORD);
    comm_alltoallv(&questions);
    answer(index, buffer_bytes(&questions.inbox), &answers);
    comm_alltoallv(&answers);

    AUTO_FREE uint64_t *next = xcalloc(comm_size(), sizeof *next);
    for (uint32_t rank = 1; rank < comm_size(); rank++)
        next[rank] = next[rank - 1] + asked[rank - 1];
    for (uint64_t i = 0; i < sent; i++)
        rows[i] = rows[i] == same_as_last ? rows[i - 1]
                                          : ((const uint64_t *)answers.inbox.data)[next[rows[i]]++];
    return sent;
}

void global_index_search(struct event_index *index, const uint64_t *probes, uint64_t count,
                         uint64_t *rows)
{
    if (comm_size() == 1 || index->width == 0) { /* with no width, there are no events anywhere */
        index->kind->search(index, probes, count, rows);
        return;
    }
    for (uint64_t done = 0; comm_any(done < count);)
        done += search_some(index, probes + done * index->width, count - done, rows + done);
}
