/*
 * A look at a dataset's object header, which is far cheaper than having HDF5 open it. It tells
 * where the values are, and whether two datasets are alike; HDF5 says what they are.
 */
#ifndef H5CONCAT_IO_HEADER_H
#define H5CONCAT_IO_HEADER_H

#include "hdf5/vfd.h"

enum {
    MAX_HEADER_BYTES = 1024
};

struct header {
    haddr_t chunk_tree; /* the root of its chunk index, if a version 1 B-tree, or HADDR_UNDEF */
    haddr_t values;     /* if they are contiguous and written, or HADDR_UNDEF */
    uint64_t values_size;

    /* Datasets with the same likeness differ in their values alone. Its size is 0 for none. */
    size_t likeness_size;
    unsigned char likeness[MAX_HEADER_BYTES];
};

/* What is not understood has no addresses and no likeness, and nor has any if `file` is NULL. */
void header_read(struct driver_file *file, haddr_t address, struct header *header);

#endif
