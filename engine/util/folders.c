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

/* By the nearest folder that can be seen. The file systems that we know make a folder in one go. */
static bool is_in_new_folder(const char *path)
{
    struct stat status;
    struct statfs system;
    AUTO_FREE char *folder = path_folder(path);
    while (stat(folder, &status) != 0 || statfs(folder, &system) != 0) {
        char *parent = path_folder(folder);
        bool is_top = text_equal(parent, folder);
        free(folder);
        folder = parent;
        if (is_top)
            return false;
    }
    return file_system_kind(system.f_type) == FILE_SYSTEM_UNKNOWN &&
           labs(time(NULL) - status.st_ctime) <= SETTLING_SECONDS;
}

bool wait_for_new_folder(const char *path, int *tries)
{
    int cause = errno;
    bool may_pass = (cause == EACCES || cause == ENOENT || cause == ESTALE) &&
                    ++*tries <= SETTLING_SECONDS * TRIES_PER_SECOND && is_in_new_folder(path);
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
