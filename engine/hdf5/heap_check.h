/*
 * Checks a local or global heap before HDF5 parses it. Heaps have no checksum, and HDF5 trusts the
 * offsets and sizes within them: one wrong byte makes it loop, or allocate, for ever.
 */
#pragma once

#include <hdf5.h>

#include "util/buffer.h"

struct heap_file {
    bool (*read)(void *file, unsigned char *data, size_t size, haddr_t address);
    void *file;
    haddr_t base, end; /* of the superblock, and of the file */
    unsigned address_bytes, length_bytes;
};

/* Whether `start`, which HDF5 has read at `address`, begins a heap that it must not parse. */
bool heap_check_fails(const struct heap_file *file, H5FD_mem_t kind, haddr_t address,
                      struct bytes start);
