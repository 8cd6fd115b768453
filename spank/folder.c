#include "spank/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

/* A node that died keeps the files of that run, and they must not mix with the next one's. */
static char *folder_path(const char *buffer, uint32_t job, uint32_t restarts)
{
    AUTO_FREE char *name = restarts ? text_format("h5concat-%" PRIu32 "-r%" PRIu32, job, restarts)
                                    : text_format("h5concat-%" PRIu32, job);
    return path_join(buffer, name);
}

/*
 * The folder stays root's until all inside is ready, so no user can lead these calls elsewhere.
 * Nodes that share the buffer may run this at the same time.
 */
static bool hand_over(int folder, const struct job_identity *job)
{
    if (mkdirat(folder, FOLDER_FILES, 0700) != 0 && errno != EEXIST)
        return false;
    AUTO_CLOSE int files =
        openat(folder, FOLDER_FILES, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return files >= 0 && fchown(files, job->uid, job->gid) == 0 &&
           fchown(folder, job->uid, job->gid) == 0;
}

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
            return hand_over(folder, job);
    }
    errno = EEXIST;
    return false;
}

char *folder_create(const char *buffer, const struct job_identity *job, struct error *error)
{
    char *path = folder_path(buffer, job->id, job->restarts);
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
    for (uint32_t run = job->restarts + 1; run-- > 0;) {
        vec_each (buffer, &buffers) {
            struct stat status;
            char *path = folder_path(*buffer, job->id, run);
            if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == job->uid)
                return path;
            free(path);
        }
    }
    return NULL;
}
