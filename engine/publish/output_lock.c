#include "publish/output_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "comm/comm.h"
#include "move/stripes.h"
#include "options/file_pattern.h"
#include "options/output_names.h"
#include "publish/replace_check.h"
#include "util/file_system.h"
#include "util/folders.h"
#include "util/paths.h"
#include "util/random.h"
#include "util/text.h"

enum {
    ABANDONED_SECONDS = 24 * 60 * 60
};

static bool has_parts(const struct options *options, const char *output)
{
    return options->rows.parts && output_names_has_part(output);
}

/* All parts share one lock, so the limit on descriptors does not bound their number. */
static char *lock_path(const struct options *options, const char *output)
{
    if (!has_parts(options, output))
        return path_hidden(output, "lock");
    AUTO_FREE char *first = output_names_fill(output, 0);
    return path_hidden(first, output_names_has_split(output) ? "splits" : "parts");
}

bool output_lock_is_pending(const struct options *options, const char *output)
{
    AUTO_FREE char *path = lock_path(options, output);
    return comm_any(comm_is_root() && access(path, F_OK) == 0);
}

/* A folder that is named outright must exist, so that a typing error does not make one. */
static bool prepare_folder(const struct output_lock *lock, const char *output,
                           const struct options *options, struct error *error)
{
    AUTO_FREE char *folder = path_folder(output);
    bool may_create = options->job_folder ||
                      (options->output && !text_equal(options->output, lock->output)) ||
                      (lock->has_parts && strchr(output_names_relative(lock->output), '/'));
    if (may_create && !options->dry_run && !make_folders(folder))
        return locked_file_cannot(output, "created", error);
    for (int tries = 0; access(folder, W_OK | X_OK) != 0 && !(may_create && errno == ENOENT);) {
        if (!may_create || !wait_for_new_folder(output, &tries))
            return locked_file_cannot(output, "created", error);
    }
    return true;
}

/* Where the file system has no locks the merge goes on, since its temp files are its own. */
static bool open_and_lock(struct output_lock *lock, struct error *error)
{
    for (;;) {
        int fd = create_in_new_folder(lock->path, O_RDWR | O_NOFOLLOW, 0666);
        if (fd < 0)
            return locked_file_cannot(lock->output, "created", error);
        enum lock_result result = file_system_lock(fd);
        lock->is_exclusive = result == LOCK_HELD;
        if (result == LOCK_BUSY) {
            close(fd);
            return fail(
                error,
                "%s is being written by another merge; wait for that, or choose another output",
                lock->output);
        }
        /* The last holder deletes the file, and may have done so since it was opened here. */
        struct stat held, named;
        if (fstat(fd, &held) == 0 && stat(lock->path, &named) == 0 && held.st_ino == named.st_ino) {
            lock->journal.fd = fd;
            return true;
        }
        close(fd);
    }
}

/* Without a lock that all nodes see, a temp file may be that of a merge that is running. */
static bool is_abandoned(const struct output_lock *lock, const char *path)
{
    struct stat status;
    return lock->is_exclusive || (file_stat_fresh(path, &status) &&
                                  difftime(time(NULL), status.st_mtime) > ABANDONED_SECONDS);
}

/* Returns how many there were. */
static size_t delete_old_temp_files(const struct output_lock *lock, const char *output)
{
    AUTO_FREE char *start = path_hidden(output, "");
    AUTO_FREE char *literal = pattern_escape(start);
    AUTO_FREE char *pattern = text_format("%s????????????????.tmp", literal);
    glob_t found = {0};
    glob(pattern, GLOB_NOSORT, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        if (is_abandoned(lock, found.gl_pathv[i]))
            unlink(found.gl_pathv[i]);
    }
    globfree(&found);
    return count;
}

/* The killed merge may have had more parts than this one. */
static void delete_old_part_temp_files(const struct output_lock *lock)
{
    for (uint32_t part = 0;; part++) {
        AUTO_FREE char *output = output_names_fill(lock->output, part);
        struct locked_file file = locked_file_named(output, 0);
        size_t count = delete_old_temp_files(lock, output);
        if (is_abandoned(lock, file.temp_manifest))
            count += unlink(file.temp_manifest) == 0;
        locked_file_free(&file);
        if (!count && part >= lock->files.count)
            return;
    }
}

static bool lock_and_recover(struct output_lock *lock, struct error *error)
{
    bool was_killed = access(lock->path, F_OK) == 0;
    if (!open_and_lock(lock, error))
        return false;
    if (!journal_recover(&lock->journal, error))
        return false;
    if (!lock->has_parts)
        delete_old_temp_files(lock, lock->output);
    else if (was_killed) /* a search for each part is too slow to make every time */
        delete_old_part_temp_files(lock);
    return true;
}

/* What is added to a private file stays private, even while it is being written. */
static bool create_temp_file(const struct locked_file *file, const struct options *options,
                             struct error *error)
{
    mode_t mode = file->is_update ? (file->replaced.st_mode & 0666) | 0600 : 0666;
    AUTO_CLOSE int fd = stripes_create(file->temp_file, mode, &options->storage);
    if (fd < 0)
        return locked_file_cannot(file->output, "created", error);
    if (file->is_update)
        (void)!fchown(fd, (uid_t)-1, file->replaced.st_gid); /* if the user is in that group */
    return true;
}

static bool take_on_root(struct output_lock *lock, const struct options *options,
                         const struct input_set *set, struct error *error)
{
    vec_each (file, &lock->files) {
        if (!prepare_folder(lock, file->output, options, error))
            return false;
    }
    if (!options->dry_run && !lock_and_recover(lock, error))
        return false;
    if (lock->journal.state == JOURNAL_COMMITTED || set->is_published)
        return true;

    bool is_unfinished = lock->journal.state == JOURNAL_OTHER_COMMITTED;
    lock->has_unfinished_removal =
        is_unfinished && lock->files.at->is_update && replace_may_have_removed(lock->files.at);
    vec_each (file, &lock->files) {
        if (!options->are_for_checkpoints &&
            !replace_check(file, set, options, is_unfinished, error))
            return false;
        if (!locked_file_check(file, options, error))
            return false;
    }
    vec_each (file, &lock->files) {
        if (!options->dry_run && !create_temp_file(file, options, error))
            return false;
    }
    return true;
}

static void delete_on_signal(struct output_lock *lock, bool keeps_lock_file)
{
    struct cleanup_files *cleanup_files = &lock->cleanup_files;
    cleanup_files->temp_file = lock->files.at->temp_file;
    vec_each (file, &lock->files) {
        if (file != lock->files.at)
            vec_append(&cleanup_files->others, file->temp_file);
        if (!lock->has_parts) {
            vec_append(&cleanup_files->others, file->unfinished_undo);
            vec_append(&cleanup_files->others, file->temp_undo);
        }
        vec_append(&cleanup_files->others, file->temp_manifest);
    }
    if (!keeps_lock_file)
        vec_append(&cleanup_files->others, lock->path);
    signals_set_cleanup_files(cleanup_files);
}

/* False if any is left. An unsettled journal may still need a temp manifest. */
static bool delete_temp_files(const struct output_lock *lock)
{
    bool is_clear = true;
    vec_each (file, &lock->files) {
        is_clear &= file_delete(file->temp_file);
        if (!lock->has_parts)
            is_clear &= file_delete(file->unfinished_undo);
        if (lock->has_parts)
            is_clear &= file_delete(file->temp_manifest);
        else if (lock->journal.state != JOURNAL_UNSETTLED)
            is_clear &= locked_file_delete_companions(file);
    }
    return is_clear;
}

static void unlock(struct output_lock *lock)
{
    if (lock->journal.fd < 0)
        return;
    bool is_clear = true;
    if (!lock->is_published)
        is_clear = delete_temp_files(lock);
    /* It is the lock file that makes the next merge search for the temp files of parts. */
    if (lock->journal.state == JOURNAL_EMPTY && (is_clear || !lock->has_parts))
        unlink(lock->path);
    close(lock->journal.fd);
    lock->journal.fd = -1;
}

bool output_lock_take(struct output_lock *lock, const struct options *options,
                      const struct input_set *set, struct error *error)
{
    const char *output = set->output;
    *lock = (struct output_lock){.output = output,
                                 .has_parts = has_parts(options, output),
                                 .merge_id = comm_is_root() ? random_u64() : 0,
                                 .path = lock_path(options, output)};
    comm_allreduce_sum(&lock->merge_id, 1);
    for (uint32_t part = 0; part < (lock->has_parts ? options->rows.parts : 1); part++) {
        AUTO_FREE char *name = lock->has_parts ? output_names_fill(output, part) : xstrdup(output);
        vec_append(&lock->files, locked_file_named(name, lock->merge_id));
        vec_last(&lock->files)->is_update = options_update_in_place(options);
    }
    lock->journal = (struct journal){.output = output,
                                     .has_parts = lock->has_parts,
                                     .files = &lock->files,
                                     .command_hash = options->fingerprint,
                                     .fd = -1};

    /* A request to stop waits until this rank knows what to delete. */
    signals_hold(true);
    bool ok = !comm_is_root() || take_on_root(lock, options, set, error);
    enum journal_state state = lock->journal.state;
    if (!ok)
        unlock(lock);
    else if (lock->journal.fd >= 0 && state != JOURNAL_COMMITTED && !set->is_published)
        delete_on_signal(lock, state != JOURNAL_EMPTY);
    signals_hold(false);
    if (!comm_all_ok(ok, error))
        return false;

    lock->is_published = comm_any(state == JOURNAL_COMMITTED) || set->is_published;
    bool keeps_lock_file = comm_any(state != JOURNAL_EMPTY);
    if (!comm_is_root() && !options->dry_run && !lock->is_published)
        delete_on_signal(lock, keeps_lock_file);
    return true;
}

bool output_lock_settle(const struct options *options, const char *output, struct error *error)
{
    if (!output_lock_is_pending(options, output))
        return true;
    struct output_lock lock;
    bool ok = output_lock_take(
        &lock, options, &(struct input_set){.output = (char *)output, .is_published = true}, error);
    if (ok)
        lock.journal.state = JOURNAL_EMPTY;
    lock.is_published = false; /* so that its temp files go */
    output_lock_release(&lock);
    return ok;
}

void output_lock_release(struct output_lock *lock)
{
    signals_hold(true);
    signals_set_cleanup_files(NULL);
    unlock(lock);
    vec_each (file, &lock->files)
        locked_file_free(file);
    free(lock->files.at);
    free(lock->cleanup_files.others.at);
    free(lock->path);
    /* A request to stop that came too late for this merge waits for the next, if there is one. */
    signals_hold(lock->is_published);
}
