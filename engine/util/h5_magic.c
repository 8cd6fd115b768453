#include "util/h5_magic.h"

#include <fcntl.h>
#include <string.h>

#include "util/arith.h"
#include "util/fs.h"

#define MAGIC "\211HDF\r\n\032\n"

enum {
    MIN_USER_BLOCK_BYTES = 512
};

/* It follows a user block of 0, 512, 1024, ... bytes. */
bool h5_magic_find(int fd, struct superblock *superblock)
{
    superblock->offset = 0;
    while (read_at(fd, superblock->start, sizeof superblock->start, superblock->offset)) {
        if (memcmp(superblock->start, MAGIC, strlen(MAGIC)) == 0)
            return true;
        superblock->offset = max_u64(MIN_USER_BLOCK_BYTES, 2 * superblock->offset);
    }
    return false;
}

bool is_hdf5_file(const char *path)
{
    struct superblock superblock;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && h5_magic_find(fd, &superblock);
}
