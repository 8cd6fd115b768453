/* Reads a file's superblock before HDF5 opens it, and names the format of a file that has none. */
#pragma once

#include <stdint.h>

#include "util/error.h"
#include "util/h5_magic.h"

struct file_signature {
    uint64_t user_block_size;
    bool is_unclosed; /* its writer was killed, or is still writing */
    unsigned address_bytes, length_bytes;
};

struct file_signature file_signature_of(const struct superblock *superblock);

/* Fails for a file that is not HDF5, saying what it is. The message does not name the file. */
bool file_signature_read(int fd, uint64_t file_size, struct file_signature *signature,
                         struct error *error);
