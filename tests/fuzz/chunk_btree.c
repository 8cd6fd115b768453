/*
 * The input is a file, whose first B-tree node is taken for the root. A chunk that is found must
 * lie within the file, and the answer must not depend on what was looked for before.
 */
#include "format/chunk_btree.h"

#include "hdf5/box.h"
#include "input_as_file.h"

/* Those of the seeds. */
static const struct box shapes[] = {
    {.rank = 1, .count = {24}},
    {.rank = 2, .count = {6, 4}},
    {.rank = 3, .count = {2, 3, 4}},
};

static void look_up_all(struct vfd_file *file, size_t size, haddr_t root, const struct box *shape)
{
    static const hsize_t one[] = {1, 1, 1};
    struct grid grid;
    uint64_t count = grid_over(&grid, shape, one);
    struct chunk_btree lasting = {0}, fresh = {0};
    chunk_btree_open(&lasting, file, root, shape->rank);
    for (uint64_t i = 0; i < 2 * count; i++) {
        struct box cell;
        grid_cell(&grid, i < count ? i : 2 * count - 1 - i, &cell); /* there and back */
        chunk_btree_open(&fresh, file, root, shape->rank);
        struct stored_chunk chunk, from_root;
        bool is_found = chunk_btree_find(&lasting, cell.start, &chunk);
        bool is_found_from_root = chunk_btree_find(&fresh, cell.start, &from_root);
        assert(is_found == is_found_from_root);
        assert(!is_found || memcmp(&chunk, &from_root, sizeof chunk) == 0);
        assert(!is_found || saturating_add(chunk.address, chunk.size) <= size);
    }
    chunk_btree_free(&lasting);
    chunk_btree_free(&fresh);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FUZZ_FILE struct fuzz_file file = fuzz_file_open(data, size);
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        look_up_all(file.raw, size, fuzz_find(data, size, "TREE\1", 0), &shapes[i]);
    return 0;
}
