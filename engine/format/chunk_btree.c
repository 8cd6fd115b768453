#include "format/chunk_btree.h"

#include <assert.h>
#include <string.h>

#include "format/fields.h"

/*
 * From the HDF5 file format specification, III.A.1. An entry has a chunk's size and filter mask,
 * its start with one more axis for the bytes of an element, and the address of it or of a subtree.
 */
enum {
    LEVEL_AT = 5,
    COUNT_AT = 6,
    MASK_AT = 4,
    START_AT = 8,
    AXIS_BYTES = 8,
};

/* A chunk's start, as an entry stores it. */
struct chunk_key {
    unsigned char bytes[(H5S_MAX_RANK + 1) * AXIS_BYTES];
};

void chunk_btree_open(struct chunk_btree *tree, struct vfd_file *file, haddr_t root, int rank)
{
    assert(rank <= H5S_MAX_RANK);
    *tree = (struct chunk_btree){.file = file, .root = root, .rank = rank, .node = tree->node};
}

void chunk_btree_free(struct chunk_btree *tree)
{
    buffer_free(&tree->node);
}

static size_t key_bytes(const struct chunk_btree *tree)
{
    return (size_t)(tree->rank + 1) * AXIS_BYTES;
}

static size_t entry_bytes(const struct chunk_btree *tree)
{
    return START_AT + key_bytes(tree) + ADDRESS_BYTES;
}

static const unsigned char *key_at(const struct chunk_btree *tree, size_t index)
{
    return tree->node.data + index * entry_bytes(tree) + START_AT;
}

static haddr_t address_at(const struct chunk_btree *tree, size_t index)
{
    return little_endian(key_at(tree, index) + key_bytes(tree), ADDRESS_BYTES);
}

static int compare_keys(const struct chunk_btree *tree, const unsigned char *a,
                        const unsigned char *b)
{
    for (size_t at = 0; at < key_bytes(tree); at += AXIS_BYTES) {
        uint64_t in_a = little_endian(a + at, AXIS_BYTES), in_b = little_endian(b + at, AXIS_BYTES);
        if (in_a != in_b)
            return in_a < in_b ? -1 : 1;
    }
    return 0;
}

/* The last of the node's entries whose key is not above `key`, or else the first. */
static size_t search(const struct chunk_btree *tree, size_t count, const struct chunk_key *key)
{
    size_t low = 0;
    while (count > 1) {
        size_t half = count / 2;
        low += compare_keys(tree, key_at(tree, low + half), key->bytes) <= 0 ? half : 0;
        count -= half;
    }
    return low;
}

/*
 * Whether the node's keys ascend, from `low` to below `high`. If that holds from the root down, a
 * search from the root leads to each entry of the leaf, so keeping the leaf changes no answer.
 */
static bool is_in_order(const struct chunk_btree *tree, size_t count, const struct chunk_key *low,
                        const struct chunk_key *high)
{
    for (size_t i = 1; i < count; i++) {
        if (compare_keys(tree, key_at(tree, i - 1), key_at(tree, i)) >= 0)
            return false;
    }
    return compare_keys(tree, low->bytes, key_at(tree, 0)) <= 0 &&
           compare_keys(tree, key_at(tree, count - 1), high->bytes) < 0;
}

/* Returns the number of entries, or 0 if there is no such node. */
static size_t read_node(struct chunk_btree *tree, haddr_t address, unsigned *level)
{
    unsigned char head[NODE_HEAD_BYTES];
    if (!vfd_peek(tree->file, address, head, sizeof head) || memcmp(head, "TREE\1", LEVEL_AT) != 0)
        return 0;
    *level = head[LEVEL_AT];
    size_t count = little_endian(head + COUNT_AT, 2), size = count * entry_bytes(tree);
    unsigned char *entries = buffer_resize(&tree->node, size);
    return vfd_peek(tree->file, address + sizeof head, entries, size) ? count : 0;
}

/*
 * Reads the leaf for `key`, and returns the first key of the next one, or else all ones. Levels
 * must fall, so a damaged tree cannot lead in a circle.
 */
static struct chunk_key descend(struct chunk_btree *tree, const struct chunk_key *key)
{
    struct chunk_key low = {0}, high;
    memset(&high, 0xff, sizeof high);
    haddr_t address = tree->root;
    tree->leaf_count = 0;
    for (unsigned above = UINT8_MAX + 1, level = 0;; above = level) {
        size_t count = read_node(tree, address, &level);
        if (!count || level >= above || !is_in_order(tree, count, &low, &high))
            return high;
        if (level == 0) {
            tree->leaf_count = count;
            return high;
        }
        size_t index = search(tree, count, key);
        memcpy(low.bytes, key_at(tree, index), key_bytes(tree));
        if (index + 1 < count)
            memcpy(high.bytes, key_at(tree, index + 1), key_bytes(tree));
        address = address_at(tree, index);
    }
}

static bool find_in_leaf(const struct chunk_btree *tree, const struct chunk_key *key,
                         struct stored_chunk *chunk)
{
    if (!tree->leaf_count)
        return false;
    size_t index = search(tree, tree->leaf_count, key);
    if (compare_keys(tree, key_at(tree, index), key->bytes) != 0)
        return false;
    const unsigned char *entry = key_at(tree, index) - START_AT;
    chunk->size = (uint32_t)little_endian(entry, 4);
    chunk->filter_mask = (uint32_t)little_endian(entry + MASK_AT, 4);
    return vfd_place(tree->file, address_at(tree, index), chunk->size, &chunk->address);
}

bool chunk_btree_find(struct chunk_btree *tree, const hsize_t *start, struct stored_chunk *chunk)
{
    if (tree->root == HADDR_UNDEF)
        return false;
    struct chunk_key key;
    for (int axis = 0; axis <= tree->rank; axis++) {
        uint64_t offset = axis < tree->rank ? htole64(start[axis]) : 0;
        memcpy(key.bytes + (size_t)axis * AXIS_BYTES, &offset, AXIS_BYTES);
    }
    if (find_in_leaf(tree, &key, chunk))
        return true;
    descend(tree, &key);
    return find_in_leaf(tree, &key, chunk);
}

static bool list_leaf(const struct chunk_btree *tree, const hsize_t *shape, chunk_starts *starts,
                      uint64_t *bytes)
{
    for (size_t index = 0; index < tree->leaf_count; index++) {
        const unsigned char *key = key_at(tree, index);
        *bytes += little_endian(key - START_AT, 4);
        for (int axis = 0; axis < tree->rank; axis++) {
            vec_append(starts, little_endian(key + (size_t)axis * AXIS_BYTES, AXIS_BYTES));
            if (*vec_last(starts) % shape[axis])
                return false;
        }
    }
    return tree->leaf_count > 0;
}

bool chunk_btree_list(struct chunk_btree *tree, const hsize_t *shape, chunk_starts *starts,
                      uint64_t *bytes)
{
    struct chunk_key key = {0}, end;
    memset(&end, 0xff, sizeof end);
    while (compare_keys(tree, key.bytes, end.bytes) < 0) {
        struct chunk_key next = descend(tree, &key);
        if (compare_keys(tree, key.bytes, next.bytes) >= 0 ||
            !list_leaf(tree, shape, starts, bytes))
            return false;
        key = next;
    }
    return true;
}
