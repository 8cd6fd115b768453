/* Where an HDF5 file starts, for those who must know without loading HDF5. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct superblock {
    uint64_t offset; /* which is the size of the user block */
    unsigned char start[24];
};

/* On failure errno is ENODATA if the file has none. */
bool h5_magic_find(int fd, struct superblock *superblock);

/* Follows no link. */
bool is_hdf5_file(const char *path);
