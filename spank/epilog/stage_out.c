#include "spank/epilog/stage_out.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "spank/job/process.h"
#include "util/fs.h"
#include "util/h5_magic.h"
#include "util/paths.h"
#include "util/text.h"

#define BLOCK_BYTES (8 * MIB)

enum {
    MAX_NUMBERED_NAMES = 100,
    RESERVED_SECONDS = 1 /* to say what was left */
};

bool stage_out_lock(const struct job *job)
{
    AUTO_FREE char *keeper = job->folder ? path_join(job->folder, JOB_FILES_LOCK) : NULL;
    /* On a full buffer no claim can be made, and then each node does the work. */
    return keeper && (mkdir(keeper, 0700) == 0 || (errno != EEXIST && errno != ENOENT));
}

static bool copy_contents(int from, int to, uint64_t size, double deadline)
{
    AUTO_FREE void *block = xmalloc(BLOCK_BYTES);
    for (uint64_t done = 0; done < size; done += BLOCK_BYTES) {
        size_t length = size - done < BLOCK_BYTES ? size - done : BLOCK_BYTES;
        errno = ETIME;
        if (!process_may_go_on(deadline) || !read_at(from, block, length, done) ||
            !write_at(to, block, length, done))
            return false;
        /* Otherwise the whole file would be flushed at the end, with no look at the clock. */
        sync_file_range(to, 0, (off_t)(done + length),
                        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    }
    return true;
}

/* `is_whole` tells whether the copy has all that the file will ever have. */
static bool copy_file(const char *source, const char *temp_file, double deadline, bool *is_whole)
{
    struct stat before, after;
    AUTO_CLOSE int from = open(source, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (from < 0 || fstat(from, &before) != 0)
        return false;
    int to = open(temp_file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, before.st_mode & 0777);
    bool ok = to >= 0 && copy_contents(from, to, (uint64_t)before.st_size, deadline) &&
              futimens(to, (struct timespec[]){before.st_atim, before.st_mtim}) == 0 &&
              fsync(to) == 0;
    int cause = errno;
    if (to >= 0 && close(to) != 0)
        return false;

    /* A lease is refused while anyone has the file open for writing. */
    bool has_writer = fcntl(from, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    *is_whole = !has_writer && fstat(from, &after) == 0 &&
                file_id_unchanged(file_id_of(&before), file_id_of(&after));
    errno = cause;
    return ok;
}

static bool copy_link(const char *source, const char *temp_file)
{
    char target[PATH_MAX] = "";
    return readlink(source, target, sizeof target - 1) >= 0 && symlink(target, temp_file) == 0;
}

/* Nothing at the destination is ever replaced: a second file of a name becomes NAME.~2~. */
static bool rename_to_free_name(const char *temp_file, const char *path)
{
    bool ok = rename_no_replace(temp_file, path);
    for (int number = 2; !ok && errno == EEXIST && number <= MAX_NUMBERED_NAMES; number++) {
        AUTO_FREE char *numbered = text_format("%s.~%d~", path, number);
        ok = rename_no_replace(temp_file, numbered);
    }
    return ok && sync_folder_of(path);
}

/* Returns why the file is still in the buffer, or NULL. */
static const char *dispose(const char *source, const char *copy, enum disposal disposal,
                           double deadline, struct stage_out_report *report)
{
    struct stat status;
    if (lstat(source, &status) != 0)
        return errno == ENOENT ? NULL : strerror(errno);
    if (disposal == DISPOSAL_LEAVE)
        return "the site's policy";
    if (disposal == DISPOSAL_PASS_OVER)
        return "an earlier run of the job left it";

    bool is_hdf5 = S_ISREG(status.st_mode) && is_hdf5_file(source);
    if (disposal == DISPOSAL_DELETE && !is_hdf5) {
        report->deleted++;
    } else if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) { /* a pipe holds nothing */
        AUTO_FREE char *folder = path_folder(copy);
        AUTO_FREE char *temp_file = path_temporary(copy);
        bool is_whole = true;
        if (!make_folders(folder) ||
            !(S_ISLNK(status.st_mode) ? copy_link(source, temp_file)
                                      : copy_file(source, temp_file, deadline, &is_whole)) ||
            !rename_to_free_name(temp_file, copy)) {
            int cause = errno;
            unlink(temp_file);
            return cause == ETIME ? "the time was up" : strerror(cause);
        }
        report->copied++;
        report->copied_hdf5 += is_hdf5;
        if (!is_whole)
            return "it is still being written";
        if (disposal == DISPOSAL_COPY)
            return "its copy may be on this node alone";
    }
    return unlink(source) == 0 || errno == ENOENT ? NULL : strerror(errno);
}

static int remove_if_empty(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)place;
    if (kind == FTW_DP)
        rmdir(path);
    return 0;
}

static void remove_bookkeeping(const struct job *job)
{
    static const char *const names[] = {JOB_FILES_SAVED_ENV, JOB_FILES_STATUS, JOB_FILES_LOCK};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *path = path_join(job->folder, names[i]);
        remove(path);
    }
    if (job->run)
        rmdir(job->folder);
}

struct stage_out_report stage_out(const struct job *job, enum disposal disposal,
                                  const char *destination)
{
    struct stage_out_report report = {0};
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *files = path_join(job->folder, JOB_FILES_DATA);
    job_list_files(job, &names);
    vec_each (name, &names) {
        AUTO_FREE char *source = path_join(files, *name);
        AUTO_FREE char *copy = path_join(destination, *name);
        const char *reason =
            dispose(source, copy, disposal, job->deadline - RESERVED_SECONDS, &report);
        if (reason && report.left++ == 0)
            snprintf(report.first_reason, sizeof report.first_reason, "%s: %s", source, reason);
    }
    nftw(files, remove_if_empty, 16, FTW_DEPTH | FTW_PHYS);
    struct stat status;
    if (!report.left && lstat(files, &status) == 0 &&
        !(S_ISLNK(status.st_mode) && unlink(files) == 0)) {
        report.left = 1;
        snprintf(report.first_reason, sizeof report.first_reason,
                 "%s: it cannot be read, or has gained a file", files);
    }
    remove_bookkeeping(job);
    return report;
}
