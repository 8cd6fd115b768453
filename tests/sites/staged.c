/*
 * Preloaded into h5concat, this imitates file systems that cannot be had here. A variable that is
 * set turns each on.
 *
 *   STAGED_TYPE         the f_type of every file system, in hexadecimal
 *   STAGED_INODE        the number of the inode of every file that is dated 1970
 *   STAGED_NO_LOCKS     fcntl's locks fail, as on NFS whose lock service is down
 *   STAGED_LOCAL_FLOCK  flock succeeds and excludes nobody, as between the nodes of GPFS
 *   STAGED_LOCAL_LOCKS  so do fcntl's, as between the nodes of BeeGFS
 *   STAGED_WIDE_WRITES  a write zeroes the start of its page, as a stale cache would
 *   STAGED_REPLACING    a rename replaces, whatever its flags
 */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum {
    PAGE_BYTES = 4096
};

/* MPI's own files, which lie elsewhere, are left alone. */
static const char *staged(const char *variable, int fd)
{
    char link[32], path[4096] = "";
    const char *value = getenv(variable);
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (!value || readlink(link, path, sizeof path - 1) < 0)
        return NULL;
    return strstr(path, ".h5") ? value : NULL;
}

int fstatfs(int fd, struct statfs *system)
{
    int status = REAL(fstatfs)(fd, system);
    const char *type = staged("STAGED_TYPE", fd);
    if (type)
        system->f_type = strtol(type, NULL, 16);
    return status;
}

int fstat(int fd, struct stat *status)
{
    int result = REAL(fstat)(fd, status);
    const char *inode = staged("STAGED_INODE", fd);
    if (inode && result == 0 && status->st_mtime == 0)
        status->st_ino = strtoul(inode, NULL, 10);
    return result;
}

int fcntl(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    bool is_lock = command == F_SETLK || command == F_OFD_SETLK;
    if (is_lock && staged("STAGED_NO_LOCKS", fd)) {
        errno = ENOLCK;
        return -1;
    }
    return is_lock && staged("STAGED_LOCAL_LOCKS", fd) ? 0 : REAL(fcntl)(fd, command, argument);
}

int flock(int fd, int operation)
{
    bool is_local = staged("STAGED_LOCAL_FLOCK", fd) || staged("STAGED_LOCAL_LOCKS", fd);
    return is_local ? 0 : REAL(flock)(fd, operation);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    static const char zeros[PAGE_BYTES];
    if (staged("STAGED_WIDE_WRITES", fd))
        (void)REAL(pwrite)(fd, zeros, (size_t)(offset % PAGE_BYTES), offset - offset % PAGE_BYTES);
    return REAL(pwrite)(fd, data, size, offset);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    return REAL(renameat2)(from_folder, from, to_folder, to,
                           getenv("STAGED_REPLACING") ? 0 : flags);
}
