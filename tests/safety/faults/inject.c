/*
 * Preloaded into h5concat, this spoils one of its system calls on the files of one folder.
 *
 *   FAULT_FOLDER  the folder
 *   FAULT_LOG     a file, elsewhere, that gets the line "RANK PID CALL EFFECT NAME" for each call
 *   FAULT         "RANK CALL N EFFECT": what befalls the Nth call of that kind, from 1
 *   FAULT_NAME    if set, only files with this in their name count
 */
#undef _FORTIFY_SOURCE /* it would define open and read too */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "own_rank.h"

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum effect {
    NONE,
    FAIL,  /* named by its errno */
    SHORT, /* half of the bytes are transferred, and the caller is told */
    FLIP,  /* one bit is written wrong, and the caller is not told */
    DROP,  /* nothing is written, and the caller is not told */
};

static struct {
    const char *folder, *log, *name;
    char call[16], effect[16];
    long own_rank, rank, number;
} fault;

__attribute__((constructor)) static void start(void)
{
    const char *plan = getenv("FAULT");
    if (!strstr(program_invocation_short_name, "h5concat"))
        return;
    fault.folder = getenv("FAULT_FOLDER");
    fault.log = getenv("FAULT_LOG");
    fault.name = getenv("FAULT_NAME");
    fault.own_rank = strtol(own_rank(), NULL, 10);
    if (plan && sscanf(plan, "%ld %15s %ld %15s", &fault.rank, fault.call, &fault.number,
                       fault.effect) != 4)
        abort();
}

static void log_call(const char *call, const char *effect, const char *name)
{
    int fd = REAL(open)(fault.log, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return;
    dprintf(fd, "%ld %d %s %s .%s\n", fault.own_rank, (int)getpid(), call, effect, name);
    close(fd);
}

static enum effect apply_effect(void)
{
    static const struct {
        const char *name;
        enum effect effect;
        int cause;
    } effects[] = {
        {.name = "ENOSPC", .effect = FAIL, .cause = ENOSPC},
        {.name = "EDQUOT", .effect = FAIL, .cause = EDQUOT},
        {.name = "EIO", .effect = FAIL, .cause = EIO},
        {.name = "EMFILE", .effect = FAIL, .cause = EMFILE},
        {.name = "EINVAL", .effect = FAIL, .cause = EINVAL},
        {.name = "short", .effect = SHORT},
        {.name = "flip", .effect = FLIP},
        {.name = "drop", .effect = DROP},
    };
    if (strcmp(fault.effect, "kill") == 0)
        raise(SIGKILL);
    /* The test acts meanwhile, and then deletes the log. */
    while (strcmp(fault.effect, "wait") == 0 && access(fault.log, F_OK) == 0)
        usleep(2000);
    for (size_t i = 0; i < sizeof effects / sizeof *effects; i++) {
        if (strcmp(fault.effect, effects[i].name) == 0) {
            errno = effects[i].cause;
            return effects[i].effect;
        }
    }
    return NONE;
}

static enum effect on_path(const char *call, const char *path)
{
    static atomic_long count;
    char here[PATH_MAX] = "", whole[2 * PATH_MAX];
    if (!fault.folder)
        return NONE;
    bool is_relative = path[0] != '/' && getcwd(here, sizeof here);
    snprintf(whole, sizeof whole, "%s%s%s", here, is_relative ? "/" : "", path);
    const char *name = whole + strlen(fault.folder);
    if (strncmp(whole, fault.folder, strlen(fault.folder)) != 0 || (*name && *name != '/') ||
        (fault.name && !strstr(name, fault.name)))
        return NONE;
    bool is_hit =
        fault.own_rank == fault.rank && strcmp(call, fault.call) == 0 && ++count == fault.number;
    log_call(call, is_hit ? fault.effect : "-", name);
    return is_hit ? apply_effect() : NONE;
}

static enum effect on_file(const char *call, int fd)
{
    char link[32], path[PATH_MAX] = "";
    if (!fault.folder)
        return NONE;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && path[0] == '/' ? on_path(call, path) : NONE;
}

static size_t portion(enum effect effect, size_t size)
{
    return effect == SHORT ? (size + 1) / 2 : size;
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    enum effect effect = size ? on_file("write", fd) : NONE;
    if (effect == FAIL || effect == DROP)
        return effect == FAIL ? -1 : (ssize_t)size;
    ssize_t done = REAL(pwrite)(fd, data, portion(effect, size), offset);
    if (effect == FLIP) {
        char flipped = (char)(((const char *)data)[size / 2] ^ 4);
        (void)REAL(pwrite)(fd, &flipped, 1, offset + (off_t)size / 2);
    }
    return done;
}

ssize_t pread(int fd, void *data, size_t size, off_t offset)
{
    enum effect effect = on_file("read", fd);
    return effect == FAIL ? -1 : REAL(pread)(fd, data, portion(effect, size), offset);
}

ssize_t read(int fd, void *data, size_t size)
{
    enum effect effect = on_file("read", fd);
    return effect == FAIL ? -1 : REAL(read)(fd, data, portion(effect, size));
}

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return on_path("open", path) == FAIL ? -1 : REAL(open)(path, flags, mode);
}

int ftruncate(int fd, off_t size)
{
    return on_file("truncate", fd) == FAIL ? -1 : REAL(ftruncate)(fd, size);
}

int fsync(int fd)
{
    return on_file("fsync", fd) == FAIL ? -1 : REAL(fsync)(fd);
}

int fdatasync(int fd)
{
    return on_file("fdatasync", fd) == FAIL ? -1 : REAL(fdatasync)(fd);
}

int rename(const char *from, const char *to)
{
    return on_path("rename", to) == FAIL ? -1 : REAL(rename)(from, to);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    return on_path("rename", to) == FAIL ? -1
                                         : REAL(renameat2)(from_folder, from, to_folder, to, flags);
}

int unlink(const char *path)
{
    return on_path("unlink", path) == FAIL ? -1 : REAL(unlink)(path);
}
