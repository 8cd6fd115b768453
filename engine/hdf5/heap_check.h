/*
 * HDF5's heaps have no checksum, and it follows the links within them on trust: one wrong byte
 * makes it loop, or allocate, for ever. So they are looked over before it sees them.
 */
#pragma once

#include <hdf5.h>

#include "util/buffer.h"

struct heap_file {
    bool (*read)(void *file, unsigned char *data, size_t size, haddr_t address);
    void *file;
    haddr_t base, end; /* of the superblock, and of the file */
};

/* Whether `start`, which HDF5 has asked for at `address`, is that of a heap that would trap it. */
bool heap_is_unsafe(const struct heap_file *file, H5FD_mem_t kind, haddr_t address,
                    struct bytes start);
