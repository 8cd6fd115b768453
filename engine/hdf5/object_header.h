/*
 * Parses a dataset's object header, which is far cheaper than having HDF5 open the dataset. It
 * tells where the values are, and whether two datasets are alike. Only HDF5 interprets the type,
 * the shape and the filters.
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

    /*
     * The header's bytes, less the address of the values where no checksum covers it. Datasets with
     * equal keys differ in their values alone. The size is 0 if the header is too long, or refers
     * to anything else in its file.
     */
    size_t cache_key_size;
    unsigned char cache_key[MAX_HEADER_BYTES];
};

/* A header that is not understood gives no addresses and no key. So does a NULL `file`. */
void object_header_read(struct vfd_file *file, haddr_t address, struct object_header *header);
