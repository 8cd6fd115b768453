#include "layout/block.h"

#include <string.h>

#include "util/arith.h"

static size_t encoded_size(const struct object_layout *object)
{
    return sizeof(struct block_head) + 4 * (size_t)object->rank * sizeof(hsize_t) +
           object->ops.count * sizeof(struct field_stats);
}

static struct block block_at(unsigned char *encoded, const struct object_layout *object)
{
    size_t rank = (size_t)object->rank;
    hsize_t *axes = (hsize_t *)(encoded + sizeof(struct block_head));
    return (struct block){.head = *(struct block_head *)encoded,
                          .source = axes,
                          .origin = axes + rank,
                          .count = axes + 2 * rank,
                          .whole = axes + 3 * rank,
                          .stats = (struct field_stats *)(axes + 4 * rank),
                          .sparse = bytes_of(encoded + encoded_size(object),
                                             ((struct block_head *)encoded)->sparse_bytes)};
}

struct block block_append(struct buffer *message, const struct object_layout *object)
{
    size_t size = encoded_size(object);
    return block_at(memset(buffer_extend(message, size), 0, size), object);
}

void block_seal(const struct block *block)
{
    *((struct block_head *)block->source - 1) = block->head;
}

void block_copy(struct buffer *message, const struct object_layout *object,
                const struct block *block)
{
    buffer_append(message, &block->head, sizeof block->head);
    buffer_append(message, block->source,
                  encoded_size(object) - sizeof block->head + block->head.sparse_bytes);
}

static int compare_blocks(const void *left, const void *right)
{
    const struct block_head *a = left, *b = right;
    return a->object == b->object ? compare_u64(a->input, b->input)
                                  : compare_u64(a->object, b->object);
}

void blocks_decode(const struct object_layout *objects, const struct buffer *message,
                   block_list *blocks)
{
    for (size_t at = 0; at < message->size;) {
        const struct object_layout *object =
            &objects[((struct block_head *)(message->data + at))->object];
        vec_append(blocks, block_at(message->data + at, object));
        at += encoded_size(object) + vec_last(blocks)->head.sparse_bytes;
    }
    vec_sort(blocks, compare_blocks);
}

struct blocks blocks_of(const block_list *all, uint32_t object)
{
    const uint64_t *objects = all->count ? &all->at->head.object : NULL;
    size_t first = lower_bound(objects, all->count, sizeof *all->at, object);
    size_t end = upper_bound(objects, all->count, sizeof *all->at, object);
    return (struct blocks){.at = first < end ? all->at + first : NULL, .count = end - first};
}
