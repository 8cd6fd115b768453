/*
 * A look at a dataset's object header, which is far cheaper than having HDF5 open it. It tells
 * where the chunks are indexed, and whether two datasets are alike; HDF5 says what they are.
 */
#ifndef H5CONCAT_IO_HEADER_H
#define H5CONCAT_IO_HEADER_H

#include "io/driver.h"

enum {
    MAX_HEADER_BYTES = 1024
};

struct header {
    /* The root of its chunk index, if that is a version 1 B-tree; otherwise HADDR_UNDEF. */
    haddr_t chunk_tree;

    /* Datasets with the same likeness differ in their values alone. Its size is 0 for none. */
    size_t likeness_size;
    unsigned char likeness[MAX_HEADER_BYTES];
};

/* What is not understood has neither tree nor likeness. So has all in a `file` of NULL. */
void header_read(struct driver_file *file, haddr_t address, struct header *header);

#endif
