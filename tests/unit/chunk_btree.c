/* Chunk B-trees that HDF5 wrote, whole and damaged. HDF5's own look-up is the reference. */
#include "format/chunk_btree.h"

#include "format/object_header.h"
#include "sample_file.h"

enum {
    CHUNKS = 24,
    NODE_ENTRIES = 4, /* in place of 64, so that the tree has three levels */

    /* In a node of a dataset with one axis. */
    LEVEL_AT = 5,
    COUNT_AT = 6,
    ENTRIES_AT = 24,
    ENTRY_BYTES = 32,
    START_AT = 8,
    CHILD_AT = 24,
};

struct tree_case {
    const char *title;
    hsize_t dims[3]; /* in chunks of one element */
    int rank;
    unsigned step; /* from one chunk that is written to the next, modulo CHUNKS */
    hsize_t user_block, final_rows;
};

static struct stored_chunk expected[CHUNKS]; /* zeros for a chunk that is not stored */

static struct box chunk_at(const struct tree_case *tree_case, uint64_t index)
{
    static const hsize_t one[] = {1, 1, 1};
    struct box whole, chunk;
    struct grid grid;
    box_set(&whole, tree_case->rank, NULL, tree_case->dims);
    grid_over(&grid, &whole, one);
    grid_cell(&grid, index, &chunk);
    return chunk;
}

static void write_chunks(hid_t file, const struct tree_case *tree_case)
{
    AUTO_H5 hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, tree_case->rank, chunk_at(tree_case, 0).count);
    H5Pset_deflate(creation, 1);
    AUTO_H5 hid_t space = h5_space(tree_case->rank, tree_case->dims, 1);
    AUTO_H5 hid_t dataset =
        H5Dcreate2(file, "x", H5T_STD_I8LE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    for (unsigned i = 0; i < CHUNKS; i++) {
        unsigned index = i * tree_case->step % CHUNKS;
        H5Dwrite_chunk(dataset, H5P_DEFAULT, index % 2, chunk_at(tree_case, index).start,
                       1 + index % 5, "bytes");
    }
    if (tree_case->final_rows) {
        H5Dset_extent(dataset, &tree_case->final_rows);
        H5Dset_extent(dataset, tree_case->dims);
    }
}

/* Returns how many chunks it stores. */
static unsigned write_sample(const struct tree_case *tree_case)
{
    AUTO_H5 hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_istore_k(creation, NODE_ENTRIES / 2);
    H5Pset_userblock(creation, tree_case->user_block);
    hid_t written = sample_create(creation, H5F_LIBVER_EARLIEST);
    write_chunks(written, tree_case);
    sample_close(written);
    sample_save_seed(tree_case->user_block, SIZE_MAX);

    AUTO_H5 hid_t file = sample_open(), dataset = H5Dopen2(file, "x", H5P_DEFAULT);
    unsigned stored = 0;
    memset(expected, 0, sizeof expected);
    for (unsigned i = 0; i < CHUNKS; i++)
        stored += vfd_locate_chunk(dataset, chunk_at(tree_case, i).start, &expected[i]);
    return stored;
}

struct look_ups {
    unsigned right, wrong; /* among those that found a chunk */
};

/* Looks for every chunk once, going `step` further each time. */
static struct look_ups look_up_all(const struct tree_case *tree_case, unsigned step)
{
    AUTO_H5 hid_t file = sample_open();
    AUTO(object_header_free) struct object_header header = {0};
    object_header_read(&header, vfd_file_of(file), sample_address_of(file, "x"));
    struct chunk_btree tree = {0};
    chunk_btree_open(&tree, vfd_file_of(file), header.storage.address, tree_case->rank);
    struct look_ups counts = {0};
    for (unsigned i = 1; i <= CHUNKS; i++) {
        unsigned index = i * step % CHUNKS;
        struct stored_chunk chunk;
        if (!chunk_btree_find(&tree, chunk_at(tree_case, index).start, &chunk))
            continue;
        bool is_right = memcmp(&chunk, &expected[index], sizeof chunk) == 0;
        counts.right += is_right;
        counts.wrong += !is_right;
    }
    chunk_btree_free(&tree);
    return counts;
}

static void test_sound_tree(const struct tree_case *tree_case)
{
    static const unsigned steps[] = {1, CHUNKS - 1, 7};
    unsigned stored = write_sample(tree_case);
    bool passed = stored > 0;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct look_ups counts = look_up_all(tree_case, steps[i]);
        passed &= counts.right == stored && counts.wrong == 0;
    }
    ok(passed, "%s: the %u chunks are where HDF5 says, in any order", tree_case->title, stored);
}

static size_t entry_of(size_t node, uint64_t index)
{
    return node + ENTRIES_AT + index * ENTRY_BYTES;
}

static size_t first_leaf(void)
{
    size_t node = sample_find("TREE\1", 0);
    while (sample_number(node + LEVEL_AT, 1) > 0)
        node = sample_number(entry_of(node, 0) + CHILD_AT, ADDRESS_BYTES);
    return node;
}

static void test_damage(const struct tree_case *tree_case, const char *title, size_t offset,
                        size_t size, uint64_t number, unsigned lost)
{
    sample_damage(offset, size, number);
    struct look_ups counts = look_up_all(tree_case, 1);
    sample_restore();
    ok(counts.wrong == 0 && counts.right == CHUNKS - lost, "%s is left to HDF5", title);
}

/* An entry that claims the start of a chunk in another leaf must not be taken for that chunk. */
static void test_misplaced_entries(const struct tree_case *tree_case)
{
    unsigned tried = 0, wrong = 0;
    for (size_t node = sample_find("TREE\1", 0); node != SIZE_MAX;
         node = sample_find("TREE\1", node + 1)) {
        if (sample_number(node + LEVEL_AT, 1) > 0)
            continue;
        size_t first = entry_of(node, 0) + START_AT;
        size_t last = entry_of(node, sample_number(node + COUNT_AT, 2) - 1) + START_AT;
        sample_damage(last, 8, sample_number(last, 8) + 1);
        wrong += look_up_all(tree_case, 1).wrong;
        sample_restore();
        sample_damage(first, 8, sample_number(first, 8) - 1);
        wrong += look_up_all(tree_case, CHUNKS - 1).wrong;
        sample_restore();
        tried++;
    }
    ok(tried > 1 && wrong == 0, "an entry in the wrong leaf is not taken");
}

static void test_damaged_trees(const struct tree_case *tree_case)
{
    write_sample(tree_case);
    size_t root = sample_find("TREE\1", 0), leaf = first_leaf();
    size_t child = entry_of(root, 0) + CHILD_AT;
    unsigned in_leaf = (unsigned)sample_number(leaf + COUNT_AT, 2);
    unsigned in_child = (unsigned)sample_number(entry_of(root, 1) + START_AT, 8);
    ok(sample_number(root + LEVEL_AT, 1) == 2, "the tree has three levels");

    test_damage(tree_case, "a root without its signature", root, 1, 'X', CHUNKS);
    test_damage(tree_case, "a tree that leads in a circle", child, 8, root, in_child);
    test_damage(tree_case, "a child beyond the file", child, 8, HADDR_UNDEF - 8, in_child);
    test_damage(tree_case, "a group's node", leaf + 4, 1, 0, in_leaf);
    test_damage(tree_case, "an empty leaf", leaf + COUNT_AT, 2, 0, in_leaf);
    test_damage(tree_case, "a leaf longer than the file", leaf + COUNT_AT, 2, UINT16_MAX, in_leaf);
    test_damage(tree_case, "a chunk beyond the file", entry_of(leaf, 0) + CHILD_AT, 8,
                sample.written.size, 1);
    test_damage(tree_case, "a chunk of 4 GiB", entry_of(leaf, 0), 4, UINT32_MAX, 1);
    test_misplaced_entries(tree_case);

    sample_damage(entry_of(leaf, 0), 4, 0);
    expected[0].size = 0;
    ok(look_up_all(tree_case, 1).right == CHUNKS, "a size of 0 is passed on, for a refusal");
}

int main(void)
{
    static const struct tree_case cases[] = {
        {.title = "appended", .rank = 1, .dims = {CHUNKS}, .step = 1},
        {.title = "written backwards", .rank = 1, .dims = {CHUNKS}, .step = CHUNKS - 1},
        {.title = "with gaps", .rank = 1, .dims = {CHUNKS}, .step = 10},
        {.title = "in one leaf", .rank = 1, .dims = {CHUNKS}, .step = 8},
        {.title = "shrunk", .rank = 1, .dims = {CHUNKS}, .step = 1, .final_rows = 14},
        {.title = "after a user block", .rank = 1, .dims = {CHUNKS}, .step = 1, .user_block = 512},
        {.title = "two axes", .rank = 2, .dims = {6, 4}, .step = 1},
        {.title = "three axes, scattered", .rank = 3, .dims = {2, 3, 4}, .step = 7},
    };
    sample_start();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        test_sound_tree(&cases[i]);
    test_damaged_trees(&cases[0]);
    return done_testing();
}
