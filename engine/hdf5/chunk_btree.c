#include "hdf5/chunk_btree.h"

#include <string.h>

#include "util/arith.h"

/*
 * From the HDF5 file format specification, III.A.1. An entry has a chunk's size and filter mask,
 * its start with one more axis for the bytes of an element, and the address of it or of a subtree.
 */
enum {
    NODE_HEAD_BYTES = 24,
    LEVEL_AT = 5,
    COUNT_AT = 6,
    MASK_AT = 4,
    START_AT = 8,
    AXIS_BYTES = 8,
};

void chunk_btree_open(struct chunk_btree *tree, struct vfd_file *file, haddr_t root, int rank)
{
    *tree = (struct chunk_btree){file, root, rank, tree->node, 0};
}

void chunk_btree_free(struct chunk_btree *tree)
{
    buffer_free(&tree->node);
}

static size_t entry_bytes(const struct chunk_btree *tree)
{
    return START_AT + (size_t)(tree->rank + 1) * AXIS_BYTES + ADDRESS_BYTES;
}

static haddr_t entry_address(const struct chunk_btree *tree, const unsigned char *entry)
{
    return little_endian(entry + entry_bytes(tree) - ADDRESS_BYTES, ADDRESS_BYTES);
}

static int compare_start(const struct chunk_btree *tree, const unsigned char *entry,
                         const hsize_t *start)
{
    int order = 0;
    entry += START_AT;
    for (int axis = 0; !order && axis <= tree->rank; axis++, entry += AXIS_BYTES)
        order = compare_u64(little_endian(entry, AXIS_BYTES), axis < tree->rank ? start[axis] : 0);
    return order;
}

/* The last of the node's entries that does not start after `start`, or else the first. */
static const unsigned char *search(const struct chunk_btree *tree, size_t count,
                                   const hsize_t *start)
{
    const unsigned char *low = tree->node.data;
    for (size_t half; (half = count / 2); count -= half) {
        const unsigned char *middle = low + half * entry_bytes(tree);
        low = compare_start(tree, middle, start) <= 0 ? middle : low;
    }
    return low;
}

/* Levels must fall, so a damaged tree cannot lead in a circle. */
static void descend(struct chunk_btree *tree, const hsize_t *start)
{
    haddr_t address = tree->root;
    unsigned char head[NODE_HEAD_BYTES];
    tree->leaf_count = 0;
    for (unsigned above = UINT8_MAX + 1;; above = head[LEVEL_AT]) {
        if (!vfd_peek(tree->file, address, head, sizeof head) ||
            memcmp(head, "TREE\1", LEVEL_AT) != 0 || head[LEVEL_AT] >= above)
            return;
        size_t count = little_endian(head + COUNT_AT, 2), size = count * entry_bytes(tree);
        if (!count ||
            !vfd_peek(tree->file, address + sizeof head, buffer_resize(&tree->node, size), size))
            return;
        if (head[LEVEL_AT] == 0) {
            tree->leaf_count = count;
            return;
        }
        address = entry_address(tree, search(tree, count, start));
    }
}

static bool find_in_leaf(const struct chunk_btree *tree, const hsize_t *start,
                         struct stored_chunk *chunk)
{
    if (!tree->leaf_count)
        return false;
    const unsigned char *entry = search(tree, tree->leaf_count, start);
    chunk->size = (uint32_t)little_endian(entry, 4);
    chunk->filter_mask = (uint32_t)little_endian(entry + MASK_AT, 4);
    return compare_start(tree, entry, start) == 0 &&
           vfd_place(tree->file, entry_address(tree, entry), chunk->size, &chunk->address);
}

bool chunk_btree_find(struct chunk_btree *tree, const hsize_t *start, struct stored_chunk *chunk)
{
    if (tree->root == HADDR_UNDEF)
        return false;
    if (find_in_leaf(tree, start, chunk))
        return true;
    descend(tree, start);
    return find_in_leaf(tree, start, chunk);
}
