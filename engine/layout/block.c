#include "layout/block.h"

#include <string.h>

#include "util/arith.h"

static size_t encoded_size(const struct output_object *object)
{
    return sizeof(struct block_head) + 4 * (size_t)object->rank * sizeof(hsize_t) +
           object->ops.count * sizeof(struct field_stats);
}

static struct block block_at(unsigned char *encoded, const struct output_object *object)
{
    size_t rank = (size_t)object->rank;
    hsize_t *axes = (hsize_t *)(encoded + sizeof(struct block_head));
    return (struct block){
        *(struct block_head *)encoded,          axes, axes + rank, axes + 2 * rank, axes + 3 * rank,
        (struct field_stats *)(axes + 4 * rank)};
}

struct block block_append(struct buffer *message, const struct output_object *object)
{
    size_t size = encoded_size(object);
    return block_at(memset(buffer_extend(message, size), 0, size), object);
}

void block_seal(const struct block *block)
{
    *((struct block_head *)block->source - 1) = block->head;
}

static int compare_blocks(const void *left, const void *right)
{
    const struct block_head *a = left, *b = right;
    return a->object == b->object ? compare_u64(a->input, b->input)
                                  : compare_u64(a->object, b->object);
}

void blocks_decode(const struct plan *plan, struct buffer *message, block_list *blocks)
{
    for (size_t at = 0; at < message->size;) {
        const struct output_object *object =
            &plan->objects[((struct block_head *)(message->data + at))->object];
        vec_append(blocks, block_at(message->data + at, object));
        at += encoded_size(object);
    }
    vec_sort(blocks, compare_blocks);
}

static size_t first_at_or_after(const block_list *all, uint64_t object)
{
    size_t low = 0, high = all->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all->at[middle].head.object < object)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct blocks blocks_of(const block_list *all, uint32_t object)
{
    size_t first = first_at_or_after(all, object), end = first_at_or_after(all, object + 1);
    return (struct blocks){first < end ? all->at + first : NULL, end - first};
}
