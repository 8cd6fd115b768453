#include "rows/row_map.h"

#include "util/arith.h"

void mapping_free(struct mapping *mapping)
{
    vec_each (table, &mapping->tables) {
        vec_each (predicate, &table->predicates)
            predicate_free(predicate);
        free(table->predicates.at);
        free(table->columns.at);
    }
    free(mapping->tables.at);
    free(mapping->slices.at);
    free(mapping->row_counts.at);
    arena_free(&mapping->arena);
}

/* Whether its order and its parts follow from its length and --rows alone. */
static bool is_plain(const struct mapping *mapping, const struct table *table)
{
    if (!table)
        return !options_move_all_rows(mapping->plan->options);
    return !table->predicates.count && (!table->seq || table->seq->table == mapping->events.table);
}

static struct bytes spans_of(const struct table *table)
{
    static const struct span all = {0, UINT64_MAX};
    if (!table || !table->choice)
        return (struct bytes){(const unsigned char *)&all, sizeof all};
    return (struct bytes){(const unsigned char *)table->choice->spans.at,
                          table->choice->spans.count * sizeof all};
}

bool tables_move_alike(const struct mapping *mapping, const struct table *a, const struct table *b)
{
    return a == b || (is_plain(mapping, a) && is_plain(mapping, b) &&
                      (!a || !b || a->rows == b->rows) && bytes_equal(spans_of(a), spans_of(b)));
}

uint32_t table_part_at(const struct mapping *mapping, const struct table *table, uint64_t place)
{
    uint32_t low = 0, high = mapping->part_count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (table->part_starts[middle + 1] <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t mapping_share_start(const struct mapping *mapping, uint64_t count, uint32_t part)
{
    return part * (count / mapping->part_count) + min_u64(part, count % mapping->part_count);
}

struct permutation mapping_order(const struct mapping *mapping, uint64_t count)
{
    int64_t seed = mapping->plan->options->shuffle;
    return seed == UNSET ? (struct permutation){0} : permutation_of(count, (uint64_t)seed);
}

void mapping_settle_events(struct mapping *mapping)
{
    struct event_map *events = &mapping->events;
    if (events->kept_bits) {
        uint64_t words = divide_up(events->rows, 64);
        events->kept_before = arena_adopt(&mapping->arena, xcalloc(words, sizeof(uint64_t)));
        events->kept = 0;
        for (uint64_t i = 0; i < words; i++) {
            events->kept_before[i] = events->kept;
            events->kept += (uint64_t)__builtin_popcountll(events->kept_bits[i]);
        }
    }
    events->order = mapping_order(mapping, events->kept);
}

bool mapping_move_event(const struct mapping *mapping, int64_t *event)
{
    const struct event_map *events = &mapping->events;
    uint64_t row = (uint64_t)*event;
    if (row >= events->rows)
        return true;
    if (events->kept_before) {
        uint64_t word = events->kept_bits[row / 64], bit = UINT64_C(1) << row % 64;
        if (!(word & bit))
            return false;
        row = events->kept_before[row / 64] + (uint64_t)__builtin_popcountll(word & (bit - 1));
    }
    *event = (int64_t)permute(&events->order, row);
    return true;
}

uint32_t mapping_event_part(const struct mapping *mapping, int64_t event)
{
    uint64_t count = mapping->events.kept, place = (uint64_t)event;
    if (event < 0 || count == 0 || mapping->part_count == 1)
        return 0;
    if (place >= count)
        return mapping->part_count - 1;
    uint64_t least = count / mapping->part_count, over = count % mapping->part_count;
    return (uint32_t)(place < over * (least + 1) ? place / (least + 1) : (place - over) / least);
}

int64_t mapping_event_in_part(const struct mapping *mapping, int64_t event)
{
    uint64_t count = mapping->events.kept;
    if ((uint64_t)event >= count || mapping->part_count == 1)
        return event;
    return event - (int64_t)mapping_share_start(mapping, count, mapping_event_part(mapping, event));
}
