/* Writes a version 2 B-tree from all its records at once. See the specification, III.A.2. */
#pragma once

#include "hdf5/vfd.h"

/* HDF5's choice for all its trees. */
enum {
    BTREE2_SPLIT_PERCENT = 100,
    BTREE2_MERGE_PERCENT = 40,
};

struct btree2 {
    unsigned type;
    size_t node_bytes, record_bytes;
    uint64_t count; /* of the records; at least one */
};

uint64_t btree2_bytes(const struct btree2 *tree);

/* Appends the tree, which is to lie at `address`. The records are in order, end to end. */
void btree2_put(const struct btree2 *tree, const unsigned char *records, haddr_t address,
                struct buffer *to);
