#include "spank/job/stand_in.h"

#include <fcntl.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "util/fs.h"
#include "util/paths.h"

char *stand_in_find(const struct job *job, const char *submit_dir)
{
    const char *const parents[] = {job_work_dir(job), submit_dir, getenv("HOME")};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!parents[i])
            continue;
        AUTO_FREE char *path = job_files_stand_in(parents[i], job->id);
        AUTO_CLOSE int fd = open_fresh(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == getuid())
            return realpath(path, NULL);
    }
    return NULL;
}

bool stand_in_is_merged(const struct job *job)
{
    AUTO_FREE char *files = job_data_folder(job);
    return files && path_is_inside(files, job->stand_in);
}

static bool has_files(const struct job *job)
{
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *files = path_join(job->stand_in, JOB_FILES_DATA);
    list_files(files, &names);
    return names.count > 0;
}

bool stand_in_check_undivided(const struct job *job, bool buffers_have_files, struct error *error)
{
    if (!job->stand_in || !(stand_in_is_merged(job) ? buffers_have_files : has_files(job)))
        return true;
    return fail(error, "some tasks could use their node's buffer and others could not, so their "
                       "files were in two places; ask the site's administrators to run h5concat "
                       "doctor on this job's nodes");
}
