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

void stripes_free(struct stripes *stripes)
{
    id_table_free(&stripes->numbers);
    free(stripes->writers.at);
}

static uint32_t writer_at(struct stripes *stripes, uint64_t offset, uint32_t rank)
{
    uint64_t stripe = offset / stripes->size;
    uint32_t number = id_table_add(&stripes->numbers, &stripe, sizeof stripe);
    if (number == stripes->writers.count)
        vec_append(&stripes->writers, rank);
    return stripes->writers.at[number];
}

struct cut stripes_cut(struct stripes *stripes, uint64_t offset, uint32_t size, uint32_t rank)
{
    struct cut cut = {.offset = offset,
                      .head_writer = writer_at(stripes, offset, rank),
                      .tail_writer = writer_at(stripes, offset + size - 1, rank)};
    if (cut.head_writer != rank)
        cut.head_size = (uint32_t)min_u64(size, stripes->size - offset % stripes->size);
    if (cut.tail_writer != rank)
        cut.tail_size = (uint32_t)min_u64(size - cut.head_size, (offset + size) % stripes->size);
    return cut;
}
