#include "spank/run/buffer_folder.h"

#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "util/folders.h"
#include "util/fs.h"
#include "util/paths.h"

#define ADVICE "name another with --buffer-dir"

/* Whoever may rename its entries can put a folder of their own in the place of ours. */
static bool check_private(const char *buffer, const struct stat *status, struct error *error)
{
    bool is_open =
        status->st_mode & S_IWOTH || (status->st_mode & S_IWGRP && status->st_gid != getgid());
    if (is_open && !(status->st_mode & S_ISVTX))
        return fail(error,
                    "the buffer %s is not private, since others can replace what is in it; "
                    "chmod go-w it, or " ADVICE,
                    buffer);
    return status->st_uid == 0 || status->st_uid == getuid() ||
           fail(error, "the buffer %s is not private, since it is another user's; " ADVICE, buffer);
}

/* A quota shows only when something is written. */
static bool has_room(const char *folder)
{
    struct statvfs system;
    if (statvfs(folder, &system) == 0 && system.f_blocks &&
        system.f_bavail * system.f_frsize < MIB) {
        errno = ENOSPC;
        return false;
    }
    static const char block[4 * KIB];
    AUTO_FREE char *name = path_join(folder, "trial");
    AUTO_FREE char *path = path_temporary(name);
    return file_post(path, bytes_of(block, sizeof block)) && unlink(path) == 0;
}

bool buffer_folder_create(const char *buffer, const char *folder, struct error *error)
{
    struct stat status;
    if (stat(buffer, &status) != 0)
        return fail(error, "the buffer %s is missing (%s); create it on every node, or " ADVICE,
                    buffer, strerror(errno));
    if (!check_private(buffer, &status, error))
        return false;
    AUTO_FREE char *files = path_join(folder, JOB_FILES_DATA);
    if (make_private_folder(folder) && make_private_folder(files) && has_room(folder))
        return true;
    int cause = errno;
    buffer_folder_remove(folder, true);
    if (cause == ENOSPC || cause == EDQUOT)
        return fail(error, "the buffer %s is full; make room, or " ADVICE, buffer);
    return fail(error, "the buffer %s cannot hold a private folder (%s); " ADVICE, buffer,
                strerror(cause));
}

void buffer_folder_remove(const char *folder, bool was_unused)
{
    AUTO_FREE char *files = path_join(folder, JOB_FILES_DATA);
    if (was_unused)
        rmdir(files);
    rmdir(folder);
}
