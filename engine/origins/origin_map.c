#include "origins/origin_map.h"

#include "rows/permutation.h"
#include "util/varint.h"

void origin_map_set_unknown(struct origin_map *map, const char *reason)
{
    map->bytes.size = 0;
    put_text(&map->bytes, reason);
}

static void put_spans(struct buffer *bytes, struct spans spans)
{
    put_varint(bytes, spans.count);
    vec_each (span, &spans) {
        put_varint(bytes, span->start);
        put_varint(bytes, span->end - span->start);
    }
}

void origin_map_start(struct origin_map *map, const struct origin_head *head)
{
    origin_map_set_unknown(map, NULL);
    map->rank = head->rank;
    map->last = (struct origin_block){0};
    put_varint(&map->bytes, (uint64_t)head->rank);
    put_varint(&map->bytes, head->first_row);
    put_varint(&map->bytes, head->shuffled_rows);
    put_varint(&map->bytes, head->seed);
    put_spans(&map->bytes, head->rows);
    put_spans(&map->bytes, head->columns);
}

/* Most blocks begin where the last one ended, and differ from it in their length alone. */
void origin_map_add(struct origin_map *map, const struct origin_block *block)
{
    struct origin_block *last = &map->last;
    put_delta(&map->bytes, block->input, last->input);
    put_varint(&map->bytes, (uint64_t)block->added_axes);
    last->input = block->input;
    for (int axis = 0; axis < map->rank; axis++) {
        put_delta(&map->bytes, block->origin[axis], last->origin[axis] + last->count[axis]);
        put_varint(&map->bytes, block->source[axis]);
        put_varint(&map->bytes, block->count[axis]);
        last->origin[axis] = block->origin[axis];
        last->count[axis] = block->count[axis];
    }
}

/* `block` is the one before. */
static void take_block(struct decoder *decoder, int rank, struct origin_block *block)
{
    block->input = take_delta(decoder, block->input);
    block->added_axes = (int)take_at_most(decoder, (uint64_t)rank);
    for (int axis = 0; axis < rank; axis++) {
        block->origin[axis] = take_delta(decoder, block->origin[axis] + block->count[axis]);
        block->source[axis] = take_varint(decoder);
        block->count[axis] = take_varint(decoder);
    }
}

/* What the `kept`th of those within the spans was, among all. */
static uint64_t trace_through_spans(struct decoder *decoder, uint64_t kept)
{
    uint64_t found = kept;
    bool is_found = false;
    for (uint64_t left = take_at_most(decoder, decoder->rest.size); left--;) {
        uint64_t start = take_varint(decoder), length = take_varint(decoder);
        if (!is_found)
            found = start + kept;
        is_found |= kept < length;
        kept -= length;
    }
    return found;
}

static uint64_t trace_row(struct decoder *decoder, uint64_t row)
{
    row += take_varint(decoder);
    uint64_t shuffled_rows = take_varint(decoder), seed = take_varint(decoder);
    if (shuffled_rows && decoder_require(decoder, row < shuffled_rows)) {
        struct permutation order = permutation_of(shuffled_rows, seed);
        row = unpermute(&order, row);
    }
    return trace_through_spans(decoder, row);
}

static bool block_holds(const struct origin_block *block, const struct element *element)
{
    for (int axis = 0; axis < element->count; axis++) {
        if (element->index[axis] - block->origin[axis] >= block->count[axis])
            return false;
    }
    return true;
}

static struct element element_in(const struct origin_block *block, const struct element *merged)
{
    struct element element = {.input = block->input};
    for (int axis = block->added_axes; axis < merged->count; axis++)
        element.index[element.count++] =
            merged->index[axis] - block->origin[axis] + block->source[axis];
    return element;
}

enum trace origin_map_trace(struct bytes map, struct element *element, const char **reason)
{
    struct decoder decoder = {.rest = map};
    *reason = take_text(&decoder);
    if (*reason)
        return TRACE_UNKNOWN;
    int rank = (int)take_at_most(&decoder, MAX_RANK);
    if (rank == 0 || element->count > rank)
        return TRACE_DAMAGED;
    struct element merged = *element;
    merged.index[0] = trace_row(&decoder, merged.index[0]);
    merged.index[rank - 1] = trace_through_spans(&decoder, merged.index[rank - 1]);

    size_t found = 0;
    for (struct origin_block block = {0}; decoder.rest.size;) {
        take_block(&decoder, rank, &block);
        if (block_holds(&block, &merged) && found++ == 0)
            *element = element_in(&block, &merged);
    }
    if (decoder.is_broken)
        return TRACE_DAMAGED;
    return found == 0 ? TRACE_HOLE : found == 1 ? TRACE_FOUND : TRACE_SEVERAL;
}
