/* What the first bytes of a file say, before HDF5 sees it. */
#pragma once

#include <stdint.h>

#include "util/error.h"

struct file_signature {
    uint64_t user_block_size;
    bool is_unclosed; /* its writer was killed, or is still writing */
    unsigned address_bytes, length_bytes;
};

/* Fails for a file that is not HDF5, saying what it is. The message does not name the file. */
bool file_signature_read(int fd, uint64_t file_size, struct file_signature *signature,
                         struct error *error);
