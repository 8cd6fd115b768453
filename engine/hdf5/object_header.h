/*
 * A look at a dataset's object header, which is far cheaper than having HDF5 open it. It tells
 * where the values are, and whether two datasets are alike; HDF5 says what they are.
 */
#pragma once

#include "hdf5/vfd.h"

enum {
    MAX_HEADER_BYTES = 1024
};

struct object_header {
    haddr_t chunk_btree; /* the root of its chunk index, if a version 1 B-tree, or HADDR_UNDEF */
    haddr_t values;      /* if they are contiguous and written, or HADDR_UNDEF */
    uint64_t values_size;

    /* Datasets with the same likeness differ in their values alone. Its size is 0 for none. */
    size_t cache_key_size;
    unsigned char cache_key[MAX_HEADER_BYTES];
};

/* What is not understood has no addresses and no likeness, and nor has any if `file` is NULL. */
void object_header_read(struct vfd_file *file, haddr_t address, struct object_header *header);
