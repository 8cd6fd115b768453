#include "move/stripes.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "util/arith.h"
#include "util/log.h"

/* A rank may be sent this much beyond its own bytes. */
#define MAX_STRIPE_BYTES (32 * MIB)

/* From Lustre's lustre_user.h, so that building needs no Lustre. */
#define LL_SUPER_MAGIC 0x0BD00BD0
#define LOV_USER_MAGIC_V1 0x0BD10BD0
#define O_LOV_DELAY_CREATE (O_NOCTTY | O_ASYNC) /* which mean nothing to other regular files */
#define LL_IOC_LOV_SETSTRIPE _IOW('f', 154, long)

struct lov_user_md_v1 {
    uint32_t magic, pattern;
    uint64_t object[2];
    uint32_t stripe_size;  /* 0 for the folder's */
    uint16_t stripe_count; /* 0 for the folder's, and -1 for all targets */
    uint16_t first_target; /* -1 for any */
};

int stripes_create(const char *path, mode_t mode, const struct storage_options *storage)
{
    bool is_asked = storage->stripe_count || storage->stripe_mib;
    int fd = open(
        path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | (is_asked ? O_LOV_DELAY_CREATE : 0), mode);
    struct statfs system;
    struct lov_user_md_v1 layout = {.magic = LOV_USER_MAGIC_V1,
                                    .stripe_size = (uint32_t)((uint64_t)storage->stripe_mib * MIB),
                                    .stripe_count = (uint16_t)storage->stripe_count,
                                    .first_target = UINT16_MAX};
    if (fd >= 0 && is_asked && fstatfs(fd, &system) == 0 && system.f_type == LL_SUPER_MAGIC &&
        ioctl(fd, LL_IOC_LOV_SETSTRIPE, &layout) != 0)
        log_notice("Lustre refuses --stripe-count or --stripe-size (%s), so the output is striped "
                   "as its folder is",
                   strerror(errno));
    return fd;
}

uint64_t stripes_size(int fd, const struct storage_options *storage)
{
    struct stat status;
    uint64_t size = (uint64_t)storage->stripe_mib * MIB;
    if (!size && fstat(fd, &status) == 0)
        size = (uint64_t)status.st_blksize;
    return max_u64(1, min_u64(size, MAX_STRIPE_BYTES));
}

struct stripe_head stripes_head(uint64_t stripe_size, const uint64_t *starts, uint32_t rank)
{
    uint64_t start = starts[rank], stripe = start - start % stripe_size;
    uint64_t first = max_u64(stripe, starts[0]);
    if (first == start)
        return (struct stripe_head){.writer = rank};
    return (struct stripe_head){.size = min_u64(starts[rank + 1], stripe + stripe_size) - start,
                                .writer =
                                    (uint32_t)upper_bound(starts, rank, sizeof *starts, first) - 1};
}
