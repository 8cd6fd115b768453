#include "publish/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "options/output_names.h"
#include "publish/journal.h"
#include "util/fs.h"
#include "util/text.h"
#include "verify/manifest_json.h"
#include "verify/part_set.h"

static bool prepare_alone(const struct output_lock *lock, uint32_t part,
                          const struct options *options, struct manifest *manifest,
                          struct error *error)
{
    const struct locked_file *file = &lock->files.at[part];
    struct stat status;
    if ((options->append && chmod(file->temp_file, file->replaced.st_mode & 0777) != 0) ||
        !file_stat_fresh(file->temp_file, &status))
        return output_lock_cannot(file->output, "finished", error);
    manifest->output = file_id_of(&status);
    if (lock->has_parts) {
        manifest->part = (struct manifest_part){part, (uint32_t)lock->files.count,
                                                output_names_relative(lock->output), lock->id};
        unlink(file->temp_manifest); /* there is one if --skip-damaged has started again */
    }

    AUTO_BUFFER struct buffer json = {0};
    manifest_encode(manifest, &json);
    AUTO_CLOSE int fd =
        open(file->temp_manifest, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0666);
    return (fd >= 0 && write_durably(fd, buffer_bytes(&json))) ||
           output_lock_cannot(file->output, "given its manifest", error);
}

/*
 * No rank may clear up while the file is being made. After the last part, requests to stop wait
 * until the claim is released.
 */
bool publish_prepare(const struct output_lock *lock, uint32_t part, const struct options *options,
                     struct manifest *manifest, struct error *error)
{
    signals_hold(true);
    bool ok =
        comm_all_ok(true, error) &&
        comm_all_ok(!comm_is_root() || prepare_alone(lock, part, options, manifest, error), error);
    signals_hold(!ok || part + 1 == lock->files.count);
    return ok;
}

static bool check_still_as_locked(const struct locked_file *file, struct error *error)
{
    struct file_id now;
    return !file->replaces ||
           (file_id_read(file->output, &now) &&
            file_id_same_file(now, file_id_of(&file->replaced))) ||
           fail(error, "%s changed during the merge, and is left as it is; run the merge again",
                file->output);
}

static bool publish_file(struct output_lock *lock, const struct options *options,
                         struct error *error)
{
    const struct locked_file *file = lock->files.at;
    struct stat status;
    if (!file_stat_fresh(file->temp_file, &status) || !output_lock_note(lock, &status, options))
        return output_lock_cannot(file->output, "finished", error);
    if (!check_still_as_locked(file, error))
        return false;
    if (file->replaces ? rename(file->temp_file, file->output) != 0
                       : !rename_no_replace(file->temp_file, file->output))
        return output_lock_cannot(file->output, "given its name", error);
    lock->is_unfinished = true;
    return (rename(file->temp_manifest, file->manifest) == 0 && sync_folder_of(file->output)) ||
           fail(error,
                "%s is complete, but it or its manifest may not survive a crash (%s), so the "
                "inputs are kept; run the same command again to finish",
                file->output, strerror(errno));
}

static bool commit_parts(struct output_lock *lock, struct journal *journal,
                         const struct pending_rename *renames, size_t count, struct error *error)
{
    lock->is_unfinished = false; /* any earlier journal is lost now */
    if (!journal_begin(journal, renames, count))
        return output_lock_cannot(lock->output, "finished", error);
    if (!journal_rename(journal, renames, count)) {
        output_lock_cannot(lock->output, "given its names", error);
        lock->is_unfinished = !journal_undo(journal);
        return lock->is_unfinished &&
               fail(error, "%s; some parts are out of place until the next merge to these names",
                    error->text);
    }
    lock->is_unfinished = true;
    part_set_notice_surplus(lock->output, (uint32_t)lock->files.count);
    return journal_finish(journal) ||
           fail(error,
                "%s is complete, but clearing up failed (%s), so the inputs "
                "are kept; run the same command again to finish",
                lock->output, strerror(errno));
}

static bool publish_parts(struct output_lock *lock, const struct options *options,
                          struct error *error)
{
    AUTO_VEC VEC(struct pending_rename) renames = {0};
    vec_each (file, &lock->files) {
        if (!check_still_as_locked(file, error))
            return false;
        vec_append(&renames, (struct pending_rename){file->temp_manifest, file->manifest,
                                                     file->replaces_manifest});
        vec_append(&renames,
                   (struct pending_rename){file->temp_file, file->output, file->replaces});
    }
    struct journal journal = {lock->output, lock->lock_fd, .command = options->fingerprint};
    bool ok = commit_parts(lock, &journal, renames.at, renames.count, error);
    journal_free(&journal);
    return ok;
}

bool publish_output(struct output_lock *lock, const struct options *options, struct error *error)
{
    lock->is_published = comm_all_ok(
        !comm_is_root() || (lock->has_parts ? publish_parts : publish_file)(lock, options, error),
        error);
    signals_set_cleanup_files(NULL);
    return lock->is_published;
}

static bool remove_input(const struct manifest_input *input, const char *output,
                         struct error *error)
{
    struct file_id now;
    bool is_there = file_id_read(input->path, &now);
    if (is_there && !file_id_unchanged(input->id, now))
        return fail(error,
                    "%s changed after it was read, so it is kept; %s has what it held before",
                    input->path, output);
    return (is_there && unlink(input->path) == 0) || errno == ENOENT ||
           fail(error,
                "%s cannot be removed: %s; %s is complete, so delete it by hand, or run the same "
                "command again",
                input->path, strerror(errno), output);
}

/*
 * After a failure here, the same command would find only some of its inputs. The note in the lock
 * file keeps it from replacing the output with those.
 */
bool publish_finish(struct output_lock *lock, const struct manifest *manifest, struct error *error)
{
    const char *node = comm_topology()->node_names[comm_node()];
    bool ok = true;
    for (size_t i = 0; i < manifest->inputs.count; i++) {
        const struct manifest_input *input = &manifest->inputs.at[i];
        bool is_ours = input->node ? text_equal(input->node, node) && comm_rank_on_node() == 0
                                   : i % comm_size() == comm_rank();
        struct error later;
        if (input->is_to_be_removed && is_ours)
            ok &= remove_input(input, lock->output, ok ? error : &later);
    }
    lock->is_unfinished = !comm_all_ok(ok, error);
    return !lock->is_unfinished;
}
