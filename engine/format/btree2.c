#include "format/btree2.h"

#include "format/fields.h"

enum {
    HEADER_BYTES = BLOCK_HEAD_BYTES + 12 + 2 * ADDRESS_BYTES + CHECKSUM_BYTES,
    MAX_DEPTH = 32,
};

struct geometry {
    const struct btree2 *tree;
    size_t count_width;
    uint64_t capacity[MAX_DEPTH]; /* of a subtree, by depth */
};

/* A subtree. Its children are as few and as equal as can be, with a record between each two. */
struct node {
    unsigned depth;
    uint64_t first, total; /* of the records */
};

static size_t total_width(const struct geometry *geometry, unsigned depth)
{
    return depth ? field_size_for(geometry->capacity[depth]) : 0;
}

/* Returns the root. */
static struct node measure(const struct btree2 *tree, struct geometry *geometry)
{
    size_t room = tree->node_bytes - BLOCK_HEAD_BYTES - CHECKSUM_BYTES;
    *geometry = (struct geometry){.tree = tree, .capacity = {room / tree->record_bytes}};
    geometry->count_width = field_size_for(geometry->capacity[0]);
    unsigned depth = 0;
    for (; geometry->capacity[depth] < tree->count; depth++) {
        size_t pointer_bytes = ADDRESS_BYTES + geometry->count_width + total_width(geometry, depth);
        uint64_t records = (room - pointer_bytes) / (tree->record_bytes + pointer_bytes);
        geometry->capacity[depth + 1] = (records + 1) * geometry->capacity[depth] + records;
    }
    return (struct node){.depth = depth, .total = tree->count};
}

static uint64_t own_records(const struct geometry *geometry, struct node node)
{
    return node.depth ? max_u64(1, node.total / (geometry->capacity[node.depth - 1] + 1))
                      : node.total;
}

static uint64_t child_count(const struct geometry *geometry, struct node node)
{
    return node.depth ? own_records(geometry, node) + 1 : 0;
}

static struct node child_of(const struct geometry *geometry, struct node node, uint64_t number)
{
    uint64_t children = own_records(geometry, node) + 1, below = node.total - (children - 1);
    uint64_t before = below * number / children;
    return (struct node){.depth = node.depth - 1,
                         .first = node.first + before + number,
                         .total = below * (number + 1) / children - before};
}

static uint64_t subtree_bytes(const struct geometry *geometry, struct node node)
{
    uint64_t size = geometry->tree->node_bytes;
    for (uint64_t number = 0; number < child_count(geometry, node); number++)
        size += subtree_bytes(geometry, child_of(geometry, node, number));
    return size;
}

uint64_t btree2_bytes(const struct btree2 *tree)
{
    struct geometry geometry;
    struct node root = measure(tree, &geometry);
    return HEADER_BYTES + subtree_bytes(&geometry, root);
}

/* A node, and after it the subtree of each child in turn. */
static void put_subtree(const struct geometry *geometry, struct node node, haddr_t address,
                        const unsigned char *records, struct buffer *to)
{
    const struct btree2 *tree = geometry->tree;
    size_t start = put_block_head(to, node.depth ? "BTIN" : "BTLF", tree->type);
    for (uint64_t number = 0; number < own_records(geometry, node); number++) {
        uint64_t at =
            node.depth ? child_of(geometry, node, number + 1).first - 1 : node.first + number;
        buffer_append(to, records + at * tree->record_bytes, tree->record_bytes);
    }
    haddr_t next = address + tree->node_bytes;
    for (uint64_t number = 0; number < child_count(geometry, node); number++) {
        struct node child = child_of(geometry, node, number);
        put_field(to, ADDRESS_BYTES, next);
        put_field(to, geometry->count_width, own_records(geometry, child));
        put_field(to, total_width(geometry, child.depth), child.total);
        next += subtree_bytes(geometry, child);
    }
    put_checksum(to, start);
    put_zeros(to, start + tree->node_bytes - to->size);
    for (uint64_t number = 0; number < child_count(geometry, node); number++)
        put_subtree(geometry, child_of(geometry, node, number), address + (to->size - start),
                    records, to);
}

void btree2_put(const struct btree2 *tree, const unsigned char *records, haddr_t address,
                struct buffer *to)
{
    struct geometry geometry;
    struct node root = measure(tree, &geometry);
    size_t start = put_block_head(to, "BTHD", tree->type);
    put_field(to, 4, tree->node_bytes);
    put_field(to, 2, tree->record_bytes);
    put_field(to, 2, root.depth);
    put_field(to, 1, BTREE2_SPLIT_PERCENT);
    put_field(to, 1, BTREE2_MERGE_PERCENT);
    put_field(to, ADDRESS_BYTES, address + HEADER_BYTES);
    put_field(to, 2, own_records(&geometry, root));
    put_field(to, ADDRESS_BYTES, tree->count);
    put_checksum(to, start);
    put_subtree(&geometry, root, address + HEADER_BYTES, records, to);
}
