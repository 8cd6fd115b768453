#include "publish/output_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "comm/comm.h"
#include "move/stripes.h"
#include "options/file_pattern.h"
#include "options/output_names.h"
#include "publish/journal.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/manifest_json.h"

/* What the lock file holds while a draft is being published. */
static char *intention(const struct stat *temp_file, const struct options *options)
{
    AUTO_FREE char *file = file_identity(temp_file);
    return text_format("%s%016" PRIx64 "\n", file, options->fingerprint);
}

bool output_lock_cannot(const char *output, const char *verb, struct error *error)
{
    return fail(error, "%s cannot be %s: %s; %s, or choose another output", output, verb,
                strerror(errno), errno_advice(errno));
}

static bool has_parts(const struct options *options, const char *output)
{
    return options->rows.parts && output_names_has_part(output);
}

/* All parts share one, so their number is not bound by that of descriptors. */
static char *lock_of(const struct options *options, const char *output)
{
    AUTO_FREE char *first = output_names_fill(output, 0);
    return has_parts(options, output) ? path_hidden(first, "parts") : path_hidden(output, "lock");
}

bool output_lock_is_pending(const struct options *options, const char *output)
{
    AUTO_FREE char *lock = lock_of(options, output);
    return comm_any(comm_is_root() && access(lock, F_OK) == 0);
}

/* Where the file system has no locks, drafts are still safe: each has a name of its own. */
static bool take_lock(struct output_lock *lock, bool *is_exclusive, struct error *error)
{
    for (;;) {
        struct stat held, named;
        int fd = open(lock->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (fd < 0)
            return output_lock_cannot(lock->output, "created", error);
        *is_exclusive = flock(fd, LOCK_EX | LOCK_NB) == 0;
        if (!*is_exclusive && errno == EWOULDBLOCK) {
            close(fd);
            return fail(
                error,
                "%s is being written by another merge; wait for that, or choose another output",
                lock->output);
        }
        /* The last holder deletes the file, and may have done so since we opened it. */
        if (fstat(fd, &held) == 0 && stat(lock->path, &named) == 0 && held.st_ino == named.st_ino) {
            lock->lock_fd = fd;
            return true;
        }
        close(fd);
    }
}

/* False if there were none. */
static bool delete_old_temp_files(const char *output)
{
    AUTO_FREE char *start = path_hidden(output, "");
    AUTO_FREE char *literal = pattern_escape(start);
    AUTO_FREE char *pattern = text_format("%s????????????????.tmp", literal);
    glob_t found = {0};
    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    bool has_any = found.gl_pathc > 0;
    globfree(&found);
    return has_any;
}

/* The killed merge may have had more parts than this one. */
static void delete_old_part_temp_files(const struct output_lock *lock)
{
    for (uint32_t part = 0;; part++) {
        AUTO_FREE char *output = output_names_fill(lock->output, part);
        AUTO_FREE char *temp_manifest = path_hidden(output, "manifest");
        bool has_manifest = unlink(temp_manifest) == 0;
        if (!delete_old_temp_files(output) && !has_manifest && part >= lock->files.count)
            return;
    }
}

static bool recover_parts(struct output_lock *lock, const struct options *options,
                          struct error *error)
{
    struct journal journal = {lock->output, .fd = lock->lock_fd};
    bool stands, ok = journal_recover(&journal, &stands);
    lock->is_unfinished = ok ? stands : lseek(lock->lock_fd, 0, SEEK_END) != 0;
    lock->is_published = ok && stands && journal.command == options->fingerprint;
    if (!ok && errno == EEXIST)
        error_set(error,
                  "%s: a killed merge put the earlier parts aside, and another file has taken the "
                  "name of one; move that away",
                  lock->output);
    else if (!ok)
        output_lock_cannot(lock->output, "cleared of an earlier merge", error);
    journal_free(&journal);
    return ok;
}

/* A merge that was killed after it renamed its draft has only the manifest and the inputs left. */
static bool recover(struct output_lock *lock, const struct options *options, struct error *error)
{
    const struct locked_file *locked = lock->files.at;
    char note[128] = "";
    struct stat status;
    bool is_read = pread(lock->lock_fd, note, sizeof note - 1, 0) >= 0;
    if (is_read && *note && file_stat_fresh(lock->output, &status)) {
        AUTO_FREE char *file = file_identity(&status);
        AUTO_FREE char *ours = intention(&status, options);
        lock->is_unfinished = text_starts_with(note, file);
        lock->is_published = text_equal(note, ours);
    } else if (!is_read || (*note && errno != ENOENT)) {
        lock->is_unfinished = lseek(lock->lock_fd, 0, SEEK_END) != 0;
        return output_lock_cannot(lock->output, "locked", error);
    }
    if (!lock->is_unfinished)
        return unlink(locked->temp_manifest) == 0 || errno == ENOENT ||
               output_lock_cannot(lock->output, "cleared of an earlier merge", error);
    return ((rename(locked->temp_manifest, locked->manifest) == 0 || errno == ENOENT) &&
            sync_folder_of(lock->output)) ||
           output_lock_cannot(lock->output, "given its manifest", error);
}

static bool is_manifest(const char *path)
{
    struct manifest manifest = {0};
    bool ok = manifest_read(path, &manifest);
    manifest_free(&manifest);
    return ok;
}

/* Another command would replace the output with the inputs that happen to be left. */
static bool check_no_input_is_gone(const struct locked_file *file, struct error *error)
{
    struct manifest manifest = {0};
    bool ok = true, is_known = manifest_read(file->manifest, &manifest);
    vec_each (input, &manifest.inputs) {
        if (ok && is_known && input->is_to_be_removed &&
            (input->node || access(input->path, F_OK) != 0))
            ok = fail(error,
                      "%s may be the only copy of %s, since its merge stopped while it removed the "
                      "inputs; run that command again unchanged, or move the output away",
                      file->output, input->path);
    }
    manifest_free(&manifest);
    return ok;
}

static bool check_may_write(struct locked_file *file, const struct options *options,
                            struct error *error)
{
    struct stat status;
    file->replaces = lstat(file->output, &status) == 0;
    if (!file->replaces && errno != ENOENT)
        return output_lock_cannot(file->output, "created", error);
    if (file->replaces && !S_ISREG(status.st_mode))
        return fail(error, "%s exists and is %s; choose another output", file->output,
                    S_ISDIR(status.st_mode) ? "a folder, whose name as an output must end in a /"
                    : S_ISLNK(status.st_mode)
                        ? "a link, which a merge would replace rather than follow"
                        : "no regular file");
    if (file->replaces && !options->force && !options->append)
        return fail(error, "%s exists; choose another output, %s", file->output,
                    options->rows.parts ? "or replace all parts with --force"
                                        : "replace it with --force, or add to it with -a");
    if (!file->replaces && options->append)
        return fail(error, "%s does not exist, so there is nothing to add to; leave out -a",
                    file->output);
    file->replaces_manifest = lstat(file->manifest, &status) == 0;
    if (!file->replaces_manifest && errno != ENOENT)
        return output_lock_cannot(file->output, "given a manifest", error);
    if (file->replaces_manifest &&
        (!S_ISREG(status.st_mode) || (!options->force && !is_manifest(file->manifest))))
        return fail(error, "%s is where the manifest goes, and holds something else; move it away",
                    file->manifest);
    return !file->replaces || file_stat_fresh(file->output, &file->replaced) ||
           output_lock_cannot(file->output, "read", error);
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
        return output_lock_cannot(output, "created", error);
    return access(folder, W_OK | X_OK) == 0 || (may_create && errno == ENOENT) ||
           output_lock_cannot(output, "created", error);
}

/* What is added to a private file stays private, even while it is being written. */
static bool create_temp_file(const struct locked_file *file, const struct options *options,
                             struct error *error)
{
    mode_t mode = options->append ? (file->replaced.st_mode & 0666) | 0600 : 0666;
    AUTO_CLOSE int fd = stripes_create(file->temp_file, mode, options);
    if (fd >= 0 && options->append)
        (void)!fchown(fd, (uid_t)-1, file->replaced.st_gid); /* if we are in that group */
    return fd >= 0 || output_lock_cannot(file->output, "created", error);
}

/* Only a killed merge leaves its lock file. Looking for each part's drafts would be slow. */
static bool lock_and_recover(struct output_lock *lock, const struct options *options,
                             struct error *error)
{
    bool is_exclusive = false, was_killed = access(lock->path, F_OK) == 0;
    if (!take_lock(lock, &is_exclusive, error) ||
        !(lock->has_parts ? recover_parts : recover)(lock, options, error))
        return false;
    if (is_exclusive && !lock->has_parts)
        delete_old_temp_files(lock->output);
    else if (is_exclusive && was_killed)
        delete_old_part_temp_files(lock);
    return true;
}

static bool take_alone(struct output_lock *lock, const struct options *options, struct error *error)
{
    bool ok = true;
    vec_each (file, &lock->files)
        ok = ok && prepare_folder(lock, file->output, options, error);
    ok = ok && (options->dry_run || lock_and_recover(lock, options, error));
    if (lock->is_published)
        return ok;
    vec_each (file, &lock->files)
        ok = ok &&
             (!lock->is_unfinished || options->append || check_no_input_is_gone(file, error)) &&
             check_may_write(file, options, error);
    vec_each (file, &lock->files)
        ok = ok && (options->dry_run || create_temp_file(file, options, error));
    return ok;
}

static void remove_if_interrupted(struct output_lock *lock)
{
    struct cleanup_files *cleanup_files = &lock->cleanup_files;
    cleanup_files->temp_file = lock->files.at->temp_file;
    vec_each (file, &lock->files) {
        if (file != lock->files.at)
            vec_append(&cleanup_files->others, file->temp_file);
        vec_append(&cleanup_files->others, file->temp_manifest);
    }
    if (!lock->is_unfinished)
        vec_append(&cleanup_files->others, lock->path);
    signals_set_cleanup_files(cleanup_files);
}

static bool delete_temp_files(const struct output_lock *lock)
{
    bool ok = true;
    vec_each (file, &lock->files) {
        ok &= unlink(file->temp_file) == 0 || errno == ENOENT;
        if (lock->has_parts || !lock->is_unfinished)
            ok &= unlink(file->temp_manifest) == 0 || errno == ENOENT;
    }
    return ok;
}

/* While a part's draft remains, so does the lock file, which makes the next merge look for it. */
static void unlock(struct output_lock *lock)
{
    if (lock->lock_fd < 0)
        return;
    bool is_clear = lock->is_published || delete_temp_files(lock) || !lock->has_parts;
    if (is_clear && !lock->is_unfinished)
        unlink(lock->path);
    close_descriptor(&lock->lock_fd);
    lock->lock_fd = -1;
}

/* Collective. */
static uint64_t new_id(void)
{
    uint64_t id = 0;
    if (comm_is_root() && getrandom(&id, sizeof id, 0) != sizeof id)
        id = (uint64_t)time(NULL) << 32 | (uint64_t)getpid();
    comm_allreduce_sum(&id, 1);
    return id;
}

bool output_lock_take(struct output_lock *lock, const struct options *options, const char *output,
                      struct error *error)
{
    *lock = (struct output_lock){output, has_parts(options, output), new_id(),
                                 .path = lock_of(options, output), .lock_fd = -1};
    AUTO_FREE char *temp_suffix = text_format("%016" PRIx64 ".tmp", lock->id);
    for (uint32_t part = 0; part < (lock->has_parts ? options->rows.parts : 1); part++) {
        char *name = lock->has_parts ? output_names_fill(output, part) : xstrdup(output);
        vec_append(&lock->files,
                   (struct locked_file){name, path_hidden(name, temp_suffix), manifest_path(name),
                                        .temp_manifest = path_hidden(name, "manifest")});
    }
    signals_hold(true);
    bool ok = !comm_is_root() || take_alone(lock, options, error);
    if (!ok)
        unlock(lock);
    else if (lock->lock_fd >= 0 && !lock->is_published)
        remove_if_interrupted(lock);
    signals_hold(false);
    if (!comm_all_ok(ok, error))
        return false;

    lock->is_published = comm_any(lock->is_published);
    lock->is_unfinished = comm_any(lock->is_unfinished);
    if (!comm_is_root() && !options->dry_run && !lock->is_published)
        remove_if_interrupted(lock);
    return true;
}

/* A request to stop that came too late for this merge waits for the next, if there is one. */
void output_lock_release(struct output_lock *lock)
{
    signals_hold(true);
    signals_set_cleanup_files(NULL);
    unlock(lock);
    vec_each (file, &lock->files) {
        free(file->output);
        free(file->temp_file);
        free(file->manifest);
        free(file->temp_manifest);
    }
    free(lock->files.at);
    free(lock->cleanup_files.others.at);
    free(lock->path);
    signals_hold(lock->is_published);
}

bool output_lock_note(struct output_lock *lock, const struct stat *temp_file,
                      const struct options *options)
{
    AUTO_FREE char *note = intention(temp_file, options);
    lock->is_unfinished = false; /* any earlier note is lost now */
    return write_durably(lock->lock_fd, (struct bytes){(const unsigned char *)note, strlen(note)});
}
