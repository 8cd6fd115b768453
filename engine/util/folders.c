#include "util/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "util/file_system.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    SETTLING_SECONDS = 4, /* the caches of GlusterFS's client and of the kernel last one each */
    TRIES_PER_SECOND = 2,
};

/* Of `path`, or else of the nearest folder above it that can be seen. */
static bool stat_nearest(const char *path, struct stat *status, struct statfs *system)
{
    if (stat(path, status) == 0 && statfs(path, system) == 0)
        return true;
    AUTO_FREE char *folder = path_folder(path);
    return !text_equal(folder, path) && stat_nearest(folder, status, system);
}

/* The file systems that we know make a folder in one go, and an old folder is closed for good. */
static bool may_be_passing(const char *path, int cause)
{
    struct stat status;
    struct statfs system;
    if (cause != EACCES && cause != ENOENT && cause != ESTALE)
        return false;
    return stat_nearest(path, &status, &system) &&
           file_system_kind(system.f_type) == FILE_SYSTEM_UNKNOWN &&
           (cause != EACCES || labs(time(NULL) - status.st_ctime) <= SETTLING_SECONDS);
}

bool wait_for_new_folder(const char *path, int *tries)
{
    int cause = errno;
    bool may_pass = ++*tries <= SETTLING_SECONDS * TRIES_PER_SECOND && may_be_passing(path, cause);
    if (may_pass)
        poll(NULL, 0, 1000 / TRIES_PER_SECOND);
    errno = cause;
    return may_pass;
}

int create_in_new_folder(const char *path, int flags, mode_t mode)
{
    for (int tries = 0;;) {
        int fd = open(path, flags | O_CREAT | O_CLOEXEC, mode);
        if (fd >= 0 || !wait_for_new_folder(path, &tries))
            return fd;
    }
}

static bool has_its_owner(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 &&
           (status.st_uid != 0 || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0);
}

/* GlusterFS may also undo a mkdir that another node looked into, and answer EEXIST. */
int mkdir_among_nodes(const char *path, mode_t mode)
{
    for (int tries = 0; mkdir(path, mode) != 0;) {
        int cause = errno;
        if ((cause == EEXIST && has_its_owner(path)) || !wait_for_new_folder(path, &tries)) {
            errno = cause;
            return -1;
        }
    }
    return 0;
}

static bool make_folder(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return true;
    if (mkdir_among_nodes(path, 0777) != 0)
        return errno == EEXIST;
    return sync_folder_of(path);
}

bool make_folders(const char *folder)
{
    AUTO_FREE char *path = text_format("%s/", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!make_folder(path))
            return false;
        *slash = '/';
    }
    return true;
}

bool is_private_folder(const struct stat *status)
{
    return S_ISDIR(status->st_mode) && status->st_uid == getuid() && !(status->st_mode & 077);
}

bool make_private_folder(const char *path)
{
    struct stat status;
    if ((mkdir_among_nodes(path, 0700) != 0 && errno != EEXIST) || lstat(path, &status) != 0)
        return false;
    errno = EPERM;
    return is_private_folder(&status);
}
