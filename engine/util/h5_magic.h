/* Recognises an HDF5 file by the signature of its superblock, without the HDF5 library. */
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
