#include "spank/epilog/stage_out.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "spank/job/process.h"
#include "util/arith.h"
#include "util/file_system.h"
#include "util/folders.h"
#include "util/fs.h"
#include "util/h5_magic.h"
#include "util/paths.h"
#include "util/text.h"
#include "util/writers.h"

#define BLOCK_BYTES (8 * MIB)

enum {
    MAX_NUMBERED_NAMES = 100,
    RESERVED_SECONDS = 1 /* to say what was left */
};

struct copying {
    double deadline;
    struct writers writers;
};

bool stage_out_lock(const struct job *job)
{
    AUTO_FREE char *lock = job->folder ? path_join(job->folder, JOB_FILES_LOCK) : NULL;
    /* On a full buffer the lock cannot be made, and then each node does the work. */
    return lock && (mkdir(lock, 0700) == 0 || (errno != EEXIST && errno != ENOENT));
}

void stage_out_unlock(const struct job *job)
{
    AUTO_FREE char *lock = path_join(job->folder, JOB_FILES_LOCK);
    rmdir(lock);
}

static bool copy_contents(int from, int to, const struct stat *source, double deadline)
{
    uint64_t size = (uint64_t)source->st_size;
    AUTO_FREE void *block = xmalloc(BLOCK_BYTES);
    for (uint64_t done = 0; done < size; done += BLOCK_BYTES) {
        size_t length = min_u64(size - done, BLOCK_BYTES);
        errno = ETIME;
        if (!process_may_go_on(deadline))
            return false;
        if (!read_at(from, block, length, done))
            return false;
        if (!write_at(to, block, length, done))
            return false;
        /* Otherwise the whole file would be flushed at the end, whatever the deadline. */
        sync_file_range(to, 0, (off_t)(done + length),
                        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    }
    if (futimens(to, (struct timespec[]){source->st_atim, source->st_mtim}) != 0)
        return false;
    return fsync(to) == 0;
}

static bool has_writer(int fd, const struct stat *status, const struct writers *writers)
{
    if (writers_of(writers, status))
        return true;
    /* A lease is refused while anyone has the file open for writing, but on NFS 4 nearly always. */
    return file_system_of(fd) == FILE_SYSTEM_LOCAL && fcntl(fd, F_SETLEASE, F_RDLCK) != 0 &&
           errno == EAGAIN;
}

/* `is_whole` tells whether the copy has all that the file will ever have. */
static bool copy_file(const char *source, const char *temp_file, const struct copying *copying,
                      bool *is_whole)
{
    struct stat before, after;
    AUTO_CLOSE int from = open(source, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (from < 0 || !descriptor_stat_fresh(from, &before))
        return false;
    int to = create_in_new_folder(temp_file, O_WRONLY | O_EXCL, before.st_mode & 0777);
    if (to < 0)
        return false;
    if (!copy_contents(from, to, &before, copying->deadline)) {
        close_descriptor(&to);
        return false;
    }
    if (close(to) != 0)
        return false;

    *is_whole = !has_writer(from, &before, &copying->writers) &&
                descriptor_stat_fresh(from, &after) &&
                file_id_unchanged(file_id_of(&before), file_id_of(&after));
    return true;
}

static bool copy_link(const char *source, const char *temp_file)
{
    char target[PATH_MAX] = "";
    if (readlink(source, target, sizeof target - 1) < 0)
        return false;
    return symlink(target, temp_file) == 0;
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

static bool save_copy(const char *source, bool is_link, const char *copy,
                      const struct copying *copying, bool *is_whole)
{
    AUTO_FREE char *folder = path_folder(copy);
    AUTO_FREE char *temp_file = path_temporary(copy);
    if (!make_folders(folder))
        return false;
    bool ok;
    if (is_link)
        ok = copy_link(source, temp_file);
    else
        ok = copy_file(source, temp_file, copying, is_whole);
    if (ok)
        ok = rename_to_free_name(temp_file, copy);
    if (!ok)
        file_discard(temp_file);
    return ok;
}

/* Returns why the file is still in the buffer, or NULL. */
static const char *dispose(const char *source, const char *copy, enum disposal disposal,
                           const struct copying *copying, struct stage_out_report *report)
{
    struct stat status;
    if (lstat(source, &status) != 0)
        return errno == ENOENT ? NULL : strerror(errno);
    if (disposal == DISPOSAL_LEAVE)
        return "the site's policy";
    if (disposal == DISPOSAL_PASS_OVER)
        return "an earlier run of the job left it";

    bool is_data = S_ISREG(status.st_mode) && is_data_file(source);
    if (disposal == DISPOSAL_DELETE && !is_data) {
        report->deleted++;
    } else if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) { /* a pipe holds nothing */
        bool is_whole = true;
        if (!save_copy(source, S_ISLNK(status.st_mode), copy, copying, &is_whole))
            return errno == ETIME ? "the time was up" : strerror(errno);
        report->copied++;
        report->copied_hdf5 += is_data;
        if (!is_whole)
            return "it is still being written";
        if (disposal == DISPOSAL_COPY)
            return "its copy may be on this node alone";
    }
    return file_delete(source) ? NULL : strerror(errno);
}

/* The job's folder in the buffer is root's to remove. A stand-in lies in one that nodes share. */
static void remove_bookkeeping(const char *folder, int64_t run, bool is_stand_in)
{
    static const char *const names[] = {JOB_FILES_SAVED_ENV, JOB_FILES_STATUS, JOB_FILES_LIVE,
                                        JOB_FILES_TASK_FAILED, JOB_FILES_LOCK};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *path = path_join(folder, names[i]);
        remove(path);
    }
    AUTO_FREE char *restored = path_join(folder, JOB_FILES_RESTORED);
    remove_tree(restored);
    AUTO_FREE char *path = xstrdup(folder);
    for (int levels = (run > 0) + 2 * is_stand_in; levels > 0 && rmdir(path) == 0; levels--)
        *strrchr(path, '/') = '\0';
}

static void empty_folder(const struct job *job, const char *folder, bool is_stand_in,
                         enum disposal disposal, const char *destination,
                         struct stage_out_report *report)
{
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *real = realpath(folder, NULL); /* a stand-in's link ends with the job */
    if (!real && errno == ENOENT)
        return;
    AUTO_FREE char *files = path_join(real ? real : folder, JOB_FILES_DATA);
    list_files(files, &names);
    struct copying copying = {.deadline = job->deadline - RESERVED_SECONDS};
    if (names.count)
        writers_find(&copying.writers);
    vec_each (name, &names) {
        AUTO_FREE char *source = path_join(files, *name);
        AUTO_FREE char *copy = path_join(destination, *name);
        const char *reason = dispose(source, copy, disposal, &copying, report);
        struct stat status;
        report->bytes_left += reason && lstat(source, &status) == 0 ? (uint64_t)status.st_size : 0;
        if (reason && report->left++ == 0)
            snprintf(report->first_reason, sizeof report->first_reason, "%s: %s", source, reason);
    }
    writers_free(&copying.writers);
    remove_empty_folders(files);
    struct stat status;
    bool remains = !report->left && lstat(files, &status) == 0;
    if (remains && S_ISLNK(status.st_mode)) /* that the user put in the folder's place */
        remains = unlink(files) != 0;
    if (remains) {
        report->left = 1;
        snprintf(report->first_reason, sizeof report->first_reason,
                 "%s: it cannot be read, or has gained a file", files);
    }
    remove_bookkeeping(real ? real : folder, job->run, is_stand_in);
}

struct stage_out_report stage_out(const struct job *job, bool holds_lock, enum disposal disposal,
                                  const char *destination)
{
    struct stage_out_report report = {0};
    if (holds_lock)
        empty_folder(job, job->folder, job->uses_stand_in, disposal, destination, &report);
    /* A name that is in two of them would have given the node a folder of its own. */
    bool has_own_folder = text_equal(path_name(destination), job->node);
    vec_each (other, &job->other_folders) {
        AUTO_FREE char *beside = text_format("%s+", destination);
        empty_folder(job, *other, true, disposal, has_own_folder ? beside : destination, &report);
    }
    return report;
}
