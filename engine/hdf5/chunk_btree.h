/*
 * Finds chunks in a version 1 B-tree, the index that HDF5 writes by default. HDF5 descends from the
 * root for each chunk, which takes half as long as inflating a small one; this stays at its leaf.
 */
#pragma once

#include "hdf5/vfd.h"
#include "util/buffer.h"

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
 * False if there is no such tree or chunk, or anything is amiss. HDF5 then has the last word.
 * A size of 0 is damage, which HDF5 would read as zeros.
 */
bool chunk_btree_find(struct chunk_btree *tree, const hsize_t *start, struct stored_chunk *chunk);
