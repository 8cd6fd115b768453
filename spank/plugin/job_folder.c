#include "spank/plugin/job_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/file_system.h"
#include "util/folders.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"
#include "util/threads.h"

enum {
    SEARCH_SECONDS = 5
};

static char *folder_path(const char *buffer, const struct job_identity *job)
{
    AUTO_FREE char *name = text_format("h5concat-%" PRIu32, job->id);
    return path_join(buffer, name);
}

/*
 * On a file system that squashes root, root can neither give a folder away nor remove the user's.
 * These ids belong to the calling thread alone, and count only for files.
 */
static void act_as(uid_t uid, gid_t gid)
{
    int cause = errno;
    setfsgid(gid);
    setfsuid(uid);
    errno = cause;
}

static bool is_folder_of(const char *path, uid_t uid)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == uid;
}

static bool make_as_user(const char *buffer, const char *path, const struct job_identity *job)
{
    struct statfs system;
    if (statfs(buffer, &system) != 0 || file_system_kind(system.f_type) == FILE_SYSTEM_LOCAL)
        return false;
    act_as(job->uid, job->gid);
    mkdir_among_nodes(path, 0700);
    bool ok = is_folder_of(path, job->uid);
    act_as(geteuid(), getegid());
    return ok;
}

/* EEXIST if something else has the name. Nodes that share the buffer may run this at once. */
static bool make_owned_folder(const char *path, const struct job_identity *job)
{
    struct stat status;
    if (mkdir_among_nodes(path, 0700) != 0 && errno != EEXIST)
        return false;
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) {
        if (errno == ELOOP || errno == ENOTDIR)
            errno = EEXIST;
        return false;
    }
    if (fstat(folder, &status) != 0)
        return false;
    if (status.st_uid == job->uid)
        return true;
    if (status.st_uid == geteuid() && (status.st_mode & 077) == 0)
        return fchown(folder, job->uid, job->gid) == 0;
    errno = EEXIST;
    return false;
}

char *job_folder_create(const char *buffer, const struct job_identity *job, struct error *error)
{
    char *path = folder_path(buffer, job);
    bool ok = make_as_user(buffer, path, job) || make_owned_folder(path, job);
    /* Job numbers can be guessed, so someone else may have taken the name. */
    if (!ok && errno == EEXIST) {
        AUTO_FREE char *moved = path_temporary(path);
        if (rename(path, moved) == 0)
            ok = make_owned_folder(path, job);
    }
    if (ok)
        return path;
    error_set(error, "%s cannot be created: %s; check buffer= with h5concat doctor", path,
              strerror(errno));
    free(path);
    return NULL;
}

struct folder_search {
    strings paths;
    uid_t uid;
    char *found;
};

static void *find_owned_folder(void *context)
{
    struct folder_search *search = context;
    vec_each (path, &search->paths) {
        if (!search->found && is_folder_of(*path, search->uid))
            search->found = xstrdup(*path);
    }
    return NULL;
}

/* This runs for every job, so a buffer that hangs must not hold it up or drain its node. */
char *job_folder_find(struct config *config, const struct job_identity *job)
{
    AUTO_VEC word_list buffers = {0};
    config_buffers(config, &buffers);
    struct folder_search *search = xcalloc(1, sizeof *search);
    search->uid = job->uid;
    vec_each (buffer, &buffers)
        vec_append(&search->paths, folder_path(*buffer, job));
    if (!run_within(SEARCH_SECONDS, find_owned_folder, search))
        return NULL;
    char *found = search->found;
    strings_free(&search->paths);
    free(search);
    return found;
}

bool job_folder_remove(const char *folder, const struct job_identity *job)
{
    if (rmdir(folder) == 0 || errno == ENOENT)
        return true;
    if (errno != EPERM && errno != EACCES)
        return false;
    act_as(job->uid, job->gid);
    bool ok = rmdir(folder) == 0;
    act_as(geteuid(), getegid());
    return ok;
}
