#include "layout/block.h"

#include <string.h>

#include "util/arith.h"

static size_t encoded_size(const struct target *target)
{
    return sizeof(struct block_head) + 4 * (size_t)target->rank * sizeof(hsize_t) +
           target->lanes.count * sizeof(struct lane_facts);
}

static struct block block_at(unsigned char *encoded, const struct target *target)
{
    size_t rank = (size_t)target->rank;
    hsize_t *axes = (hsize_t *)(encoded + sizeof(struct block_head));
    return (struct block){
        *(struct block_head *)encoded,         axes, axes + rank, axes + 2 * rank, axes + 3 * rank,
        (struct lane_facts *)(axes + 4 * rank)};
}

struct block block_append(struct buffer *message, const struct target *target)
{
    size_t size = encoded_size(target);
    return block_at(memset(buffer_extend(message, size), 0, size), target);
}

void block_seal(const struct block *block)
{
    *((struct block_head *)block->source - 1) = block->head;
}

static int compare_blocks(const void *left, const void *right)
{
    const struct block_head *a = left, *b = right;
    return a->target == b->target ? compare_u64(a->input, b->input)
                                  : compare_u64(a->target, b->target);
}

void blocks_decode(const struct plan *plan, struct buffer *message, block_list *blocks)
{
    for (size_t at = 0; at < message->size;) {
        const struct target *target =
            &plan->targets[((struct block_head *)(message->data + at))->target];
        vec_append(blocks, block_at(message->data + at, target));
        at += encoded_size(target);
    }
    vec_sort(blocks, compare_blocks);
}

static size_t first_at_or_after(const block_list *all, uint64_t target)
{
    size_t low = 0, high = all->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all->at[middle].head.target < target)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct blocks blocks_of(const block_list *all, uint32_t target)
{
    size_t first = first_at_or_after(all, target), end = first_at_or_after(all, target + 1);
    return (struct blocks){first < end ? all->at + first : NULL, end - first};
}
