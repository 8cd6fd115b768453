#include "util/file_system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "util/fs.h"
#include "util/text.h"

/* Those that linux/magic.h lacks, at least in older releases. */
#define BCACHEFS_TYPE 0xca451a4e
#define BEEGFS_TYPE 0x19830326
#define CEPH_TYPE 0x00c36400
#define GPFS_TYPE 0x47504653
#define JFS_TYPE 0x3153464a
#define LUSTRE_TYPE 0x0bd00bd0
#define ZFS_TYPE 0x2fc12fc1

enum file_system_kind file_system_kind(long type)
{
    switch ((uint32_t)type) {
    case BCACHEFS_TYPE:
    case BTRFS_SUPER_MAGIC:
    case EXT4_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case JFS_TYPE:
    case OVERLAYFS_SUPER_MAGIC:
    case RAMFS_MAGIC:
    case TMPFS_MAGIC:
    case XFS_SUPER_MAGIC:
    case ZFS_TYPE:
        return FILE_SYSTEM_LOCAL;
    case BEEGFS_TYPE:
    case CEPH_TYPE:
    case GPFS_TYPE:
    case LUSTRE_TYPE:
    case NFS_SUPER_MAGIC:
        return FILE_SYSTEM_SHARED;
    default:
        return FILE_SYSTEM_UNKNOWN;
    }
}

static uint32_t type_of(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 ? (uint32_t)system.f_type : 0;
}

enum file_system_kind file_system_of(int fd)
{
    return file_system_kind(type_of(fd));
}

enum mount_field {
    MOUNT_TYPE,
    MOUNT_SOURCE,
    MOUNT_OPTIONS,
    MOUNT_FIELD_COUNT
};

/* A line of mountinfo is "ID PARENT MAJOR:MINOR ... - TYPE SOURCE OPTIONS". */
static char *mount_field(int fd, enum mount_field field)
{
    AUTO_STRINGS strings lines = {0};
    struct error unused;
    struct stat status = {0};
    fstat(fd, &status);
    file_read_lines("/proc/self/mountinfo", &lines, &unused);
    AUTO_FREE char *device = text_format("%u:%u", major(status.st_dev), minor(status.st_dev));
    vec_each (line, &lines) {
        AUTO_STRINGS strings words = {0};
        text_split(*line, ' ', &words);
        if (words.count > MOUNT_FIELD_COUNT && text_equal(words.at[2], device))
            return xstrdup(words.at[words.count - MOUNT_FIELD_COUNT + field]);
    }
    return xstrdup("unknown");
}

char *file_system_name(int fd)
{
    return mount_field(fd, MOUNT_TYPE);
}

static bool locks_stay_on_node(int fd)
{
    static const char *const local[] = {"localflock", "nolock", "local_lock=all",
                                        "local_lock=posix"};
    uint32_t type = type_of(fd);
    if (type != NFS_SUPER_MAGIC && type != LUSTRE_TYPE)
        return type == BEEGFS_TYPE; /* unless a setting that no mount shows says otherwise */
    AUTO_FREE char *options = mount_field(fd, MOUNT_OPTIONS);
    for (size_t i = 0; i < COUNT_OF(local); i++) {
        if (text_index_in(options, ',', local[i]) >= 0)
            return true;
    }
    return false;
}

static bool lock_with_fcntl(int fd)
{
    return fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
}

static bool is_busy(int cause)
{
    return cause == EAGAIN || cause == EACCES;
}

/* Only the lock of fcntl crosses nodes on GPFS, and only flock is seen by release 0.1.0. */
enum lock_result file_system_lock(int fd)
{
    bool has_flock = flock(fd, LOCK_EX | LOCK_NB) == 0;
    if (!has_flock && errno == EWOULDBLOCK)
        return LOCK_BUSY;
    bool is_held = lock_with_fcntl(fd);
    if (!is_held && has_flock && is_busy(errno)) { /* on NFS the two kinds are one, and clash */
        flock(fd, LOCK_UN);
        is_held = lock_with_fcntl(fd);
    }
    if (!is_held)
        return is_busy(errno) ? LOCK_BUSY : LOCK_UNAVAILABLE;
    return locks_stay_on_node(fd) ? LOCK_HELD_ON_NODE : LOCK_HELD;
}

bool file_system_keep_writes_exact(int fd, uint32_t writer)
{
    struct statfs system;
    struct flock part = {.l_type = F_WRLCK, .l_start = INT64_MAX / 2 + writer, .l_len = 1};
    if (fstatfs(fd, &system) != 0)
        return errno == ENOSYS; /* which NFS never gives */
    return system.f_type != NFS_SUPER_MAGIC || fcntl(fd, F_OFD_SETLK, &part) == 0;
}
