#include "spank/job/stand_in.h"

#include <fcntl.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "util/fs.h"
#include "util/paths.h"

void stand_in_list(const struct job *job, strings *folders)
{
    const char *const parents[] = {job_work_dir(job), job->submit_dir, getenv("HOME")};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        AUTO_FREE char *path = parents[i] ? job_files_stand_in(parents[i], job->id) : NULL;
        AUTO_CLOSE int fd = path ? open_fresh(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW) : -1;
        struct stat status;
        if (fd < 0 || fstat(fd, &status) != 0 || status.st_uid != getuid())
            continue;
        char *real = realpath(path, NULL);
        if (real)
            vec_append(folders, real);
    }
}

bool stand_in_has_other_files(const struct job *job)
{
    AUTO_STRINGS strings folders = {0};
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *merged = job_data_folder(job);
    stand_in_list(job, &folders);
    vec_each (folder, &folders) {
        AUTO_FREE char *run = job_files_run_folder(*folder, job->run);
        AUTO_FREE char *files = path_join(run, JOB_FILES_DATA);
        if (!text_equal(files, merged))
            list_files(files, &names);
    }
    return names.count > 0;
}
