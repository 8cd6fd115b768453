/* Recognises the files that can be inputs by their signatures, without their libraries. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HDF5_MAGIC "\211HDF\r\n\032\n"

struct superblock {
    uint64_t offset; /* which is the size of the user block */
    unsigned char start[24];
};

/* On failure errno is ENODATA if the file has none. */
bool h5_magic_find(int fd, struct superblock *superblock);

enum {
    CLASSIC_MAGIC_BYTES = 4
};

/* 1, 2 or 5 for the first bytes of a netCDF-3 file, and otherwise 0. */
unsigned classic_magic_version(const unsigned char *start);
bool classic_magic_find(int fd);

/* Whether it is HDF5 or netCDF-3. The second follows no link. */
bool has_data_magic(int fd);
bool is_data_file(const char *path);
