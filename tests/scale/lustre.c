/*
 * Preloaded into h5concat, this passes the output's file system off as Lustre, and appends to the
 * file $LUSTRE_LOG what is asked of it: "RANK ioctl REQUEST OPEN_FLAGS ARGUMENT", in hex, and "RANK
 * write OFFSET BYTES". With $LUSTRE_REFUSES set, the ioctl fails.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "own_rank.h"

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum {
    LAYOUT_BYTES = 32
};

static bool is_draft(int fd)
{
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".h5concat-") &&
           strstr(path, ".tmp");
}

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...)
{
    char line[256];
    const char *path = getenv("LUSTRE_LOG");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    dprintf(fd, "%s %s\n", own_rank(), line);
    close(fd);
}

int fstatfs(int fd, struct statfs *system)
{
    int status = REAL(fstatfs)(fd, system);
    if (status == 0 && is_draft(fd))
        system->f_type = 0x0BD00BD0;
    return status;
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    unsigned char *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (!is_draft(fd))
        return REAL(ioctl)(fd, request, argument);
    char hex[2 * LAYOUT_BYTES + 1];
    for (size_t i = 0; i < LAYOUT_BYTES; i++)
        snprintf(hex + 2 * i, 3, "%02x", argument[i]);
    note("ioctl %lx %x %s", request, (unsigned)fcntl(fd, F_GETFL), hex);
    errno = EINVAL;
    return getenv("LUSTRE_REFUSES") ? -1 : 0;
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    if (is_draft(fd))
        note("write %jd %zu", (intmax_t)offset, size);
    return REAL(pwrite)(fd, data, size, offset);
}
