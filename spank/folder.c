#include "spank/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

static char *folder_path(const char *buffer, const struct job_identity *job)
{
    AUTO_FREE char *name = text_format("h5concat-%" PRIu32, job->id);
    return path_join(buffer, name);
}

/* Nodes that share the buffer may run this at the same time. */
static bool make(const char *path, const struct job_identity *job)
{
    struct stat status;
    bool is_new = mkdir(path, 0700) == 0;
    if (!is_new && errno != EEXIST)
        return false;
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder >= 0 && fstat(folder, &status) == 0 && (status.st_mode & 077) == 0) {
        if (status.st_uid == job->uid && !is_new)
            return true;
        if (status.st_uid == geteuid())
            return fchown(folder, job->uid, job->gid) == 0;
    }
    errno = EEXIST;
    return false;
}

char *folder_create(const char *buffer, const struct job_identity *job, struct error *error)
{
    char *path = folder_path(buffer, job);
    if (make(path, job))
        return path;

    /* Job numbers can be guessed, so someone else may have taken the name. */
    AUTO_FREE char *aside = path_temporary(path);
    if (errno == EEXIST && rename(path, aside) == 0 && make(path, job))
        return path;
    error_set(error, "%s cannot be created: %s; check buffer= with h5concat doctor", path,
              strerror(errno));
    free(path);
    return NULL;
}

char *folder_find(struct config *config, const struct job_identity *job)
{
    AUTO_VEC word_list buffers = {0};
    config_buffers(config, &buffers);
    vec_each (buffer, &buffers) {
        struct stat status;
        char *path = folder_path(*buffer, job);
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == job->uid)
            return path;
        free(path);
    }
    return NULL;
}
