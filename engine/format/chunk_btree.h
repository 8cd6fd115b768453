/*
 * Finds chunks in a version 1 B-tree, the index that HDF5 writes by default. HDF5 descends from the
 * root for each chunk, which takes half as long as inflating a small one; this keeps the last leaf.
 * H5Dchunk_iter would not do: Debian 12's HDF5 lacks it, and it cannot start in mid-dataset.
 */
#pragma once

#include "hdf5/box.h"
#include "hdf5/vfd.h"

/* Starts as zeros, and can be opened again. */
struct chunk_btree {
    struct vfd_file *file;
    haddr_t root;
    int rank;
    struct buffer node; /* the entries of the node that was read last */
    size_t leaf_count;  /* their number, if it is a leaf */
};

void chunk_btree_open(struct chunk_btree *tree, struct vfd_file *file, haddr_t root, int rank);
void chunk_btree_free(struct chunk_btree *tree);

/*
 * False if there is no such tree or chunk, or the tree is damaged on the way to it; the caller then
 * asks HDF5. A chunk of size 0 is returned, to be refused: HDF5 would read that damage as zeros.
 */
bool chunk_btree_find(struct chunk_btree *tree, const hsize_t *start, struct stored_chunk *chunk);

/* Appends all chunks of this shape, and adds up their stored bytes. False if the tree is damaged.
 */
bool chunk_btree_list(struct chunk_btree *tree, const hsize_t *shape, chunk_starts *starts,
                      uint64_t *bytes);
