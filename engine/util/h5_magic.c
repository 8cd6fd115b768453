#include "util/h5_magic.h"

#include <fcntl.h>
#include <string.h>

#include "util/arith.h"
#include "util/fs.h"

enum {
    MIN_USER_BLOCK_BYTES = 512
};

/* It follows a user block of 0, 512, 1024, ... bytes. */
bool h5_magic_find(int fd, struct superblock *superblock)
{
    superblock->offset = 0;
    while (read_at(fd, superblock->start, sizeof superblock->start, superblock->offset)) {
        if (memcmp(superblock->start, HDF5_MAGIC, strlen(HDF5_MAGIC)) == 0)
            return true;
        superblock->offset = max_u64(MIN_USER_BLOCK_BYTES, 2 * superblock->offset);
    }
    return false;
}

unsigned classic_magic_version(const unsigned char *start)
{
    unsigned version = start[3];
    return !memcmp(start, "CDF", 3) && (version == 1 || version == 2 || version == 5) ? version : 0;
}

bool classic_magic_find(int fd)
{
    unsigned char start[CLASSIC_MAGIC_BYTES];
    return read_at(fd, start, sizeof start, 0) && classic_magic_version(start);
}

bool has_data_magic(int fd)
{
    struct superblock superblock;
    return classic_magic_find(fd) || h5_magic_find(fd, &superblock);
}

bool is_data_file(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && has_data_magic(fd);
}
