#include "rows/row_map.h"

#include "util/arith.h"

void row_map_free(struct row_map *row_map)
{
    vec_each (table, &row_map->tables) {
        vec_each (predicate, &table->predicates)
            predicate_free(predicate);
        free(table->predicates.at);
        free(table->columns.at);
    }
    free(row_map->tables.at);
    free(row_map->indexes);
    free(row_map->slices.at);
    free(row_map->segments.at);
    free(row_map->row_counts.at);
    arena_free(&row_map->arena);
}

/* Whether its order and its parts follow from its length and --rows alone. */
static bool is_plain(const struct row_map *row_map, const struct table *table)
{
    if (!table)
        return !options_move_all_rows(row_map->options);
    return !table->predicates.count && !table->inside && !table->holder &&
           (!table->seq || is_in_event_table(row_map, table->seq));
}

static struct bytes spans_of(const struct table *table)
{
    static const struct span all = {.start = 0, .end = UINT64_MAX};
    if (!table || !table->choice)
        return (struct bytes){.data = (const unsigned char *)&all, .size = sizeof all};
    return (struct bytes){.data = (const unsigned char *)table->choice->spans.at,
                          .size = table->choice->spans.count * sizeof all};
}

bool tables_move_alike(const struct row_map *row_map, const struct table *a, const struct table *b)
{
    return a == b || (is_plain(row_map, a) && is_plain(row_map, b) &&
                      (!a || !b || a->rows == b->rows) && bytes_equal(spans_of(a), spans_of(b)));
}

uint32_t table_part_at(const struct row_map *row_map, const struct table *table,
                       uint64_t output_row)
{
    return (uint32_t)upper_bound(table->part_starts + 1, row_map->part_count - 1, sizeof(uint64_t),
                                 output_row);
}

void row_map_divide(const struct row_map *row_map, uint64_t count, uint64_t *starts)
{
    for (uint32_t part = 0; part <= row_map->part_count; part++)
        starts[part] = division_start(&row_map->options->division, count, part);
}

struct permutation row_map_order(const struct row_map *row_map, uint64_t count)
{
    int64_t seed = row_map->options->shuffle;
    return seed == UNSET ? (struct permutation){0} : permutation_of(count, (uint64_t)seed);
}

void row_map_finalize_events(struct row_map *row_map)
{
    struct event_map *events = &row_map->events;
    if (events->kept_bits) {
        uint64_t words = divide_up(events->rows, 64);
        events->kept_before = arena_adopt(&row_map->arena, xcalloc(words, sizeof(uint64_t)));
        events->kept = 0;
        for (uint64_t i = 0; i < words; i++) {
            events->kept_before[i] = events->kept;
            events->kept += (uint64_t)__builtin_popcountll(events->kept_bits[i]);
        }
    }
    events->order = row_map_order(row_map, events->kept);
    events->part_starts =
        arena_adopt(&row_map->arena, xcalloc(row_map->part_count + 1, sizeof(uint64_t)));
    row_map_divide(row_map, events->kept, events->part_starts);
}

bool row_map_move_event(const struct row_map *row_map, int64_t *event)
{
    const struct event_map *events = &row_map->events;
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

uint32_t row_map_event_part(const struct row_map *row_map, int64_t event)
{
    uint64_t count = row_map->events.kept, output_row = (uint64_t)event;
    if (event < 0 || count == 0 || row_map->part_count == 1)
        return 0;
    if (output_row >= count)
        return row_map->part_count - 1;
    return (uint32_t)upper_bound(row_map->events.part_starts + 1, row_map->part_count - 1,
                                 sizeof(uint64_t), output_row);
}

int64_t row_map_event_in_part(const struct row_map *row_map, int64_t event)
{
    uint64_t count = row_map->events.kept;
    if ((uint64_t)event >= count || row_map->part_count == 1)
        return event;
    return event - (int64_t)row_map->events.part_starts[row_map_event_part(row_map, event)];
}
