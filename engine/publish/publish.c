#include "publish/publish.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "options/output_names.h"
#include "util/text.h"
#include "verify/manifest_json.h"
#include "verify/part_set.h"

static bool prepare_on_root(const struct output_lock *lock, uint32_t part,
                            struct manifest *manifest, struct error *error)
{
    struct locked_file *file = &lock->files.at[part];
    if (file->is_update && chmod(file->temp_file, file->replaced.st_mode & 0777) != 0)
        return locked_file_cannot(file->output, "finished", error);
    struct stat status;
    if (!file_stat_fresh(file->temp_file, &status))
        return locked_file_cannot(file->output, "finished", error);
    manifest->output = file_id_of(&status);
    file->size = manifest->output.size;
    if (!fingerprint_of_path(file->temp_file, manifest->output.size, &manifest->fingerprint))
        return locked_file_cannot(file->output, "finished", error);
    /* This merge's record takes the place of the one that knew it. */
    manifest->has_unfinished_removal |= lock->has_unfinished_removal;
    if (lock->has_parts) {
        manifest->part = (struct manifest_part){.index = part,
                                                .count = (uint32_t)lock->files.count,
                                                .names = output_names_relative(lock->output),
                                                .merge = lock->merge_id};
        unlink(file->temp_manifest); /* there is one if --skip-damaged has started again */
    }

    AUTO_BUFFER struct buffer json = {0};
    manifest_encode(manifest, &json);
    AUTO_CLOSE int fd =
        open(file->temp_manifest, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0666);
    if (fd < 0 || !write_durably(fd, buffer_bytes(&json)))
        return locked_file_cannot(file->output, "given its manifest", error);
    if (manifest->undo.version &&
        (rename(file->unfinished_undo, file->temp_undo) != 0 || !sync_folder_of(file->output)))
        return locked_file_cannot(file->undo, "finished", error);
    return true;
}

bool publish_prepare(const struct output_lock *lock, uint32_t part, struct manifest *manifest,
                     struct error *error)
{
    assert(part < lock->files.count);
    /* A rank that cleared up on a signal could miss the manifest, so all hold them first. */
    signals_hold(true);
    if (!comm_all_ok(true, error))
        return false;
    bool ok = !comm_is_root() || prepare_on_root(lock, part, manifest, error);
    if (!comm_all_ok(ok, error))
        return false;
    /* After the last part it is too late to stop. */
    signals_hold(part + 1 == lock->files.count);
    return true;
}

static void delete_outdated_undo_files(const struct output_lock *lock)
{
    vec_each (file, &lock->files) {
        if (file->replaces_undo)
            unlink(file->undo);
    }
}

bool publish_output(struct output_lock *lock, const struct manifest *manifest, struct error *error)
{
    /* A crash from here on must leave the journal, and the files that it names. */
    signals_set_cleanup_files(NULL);
    bool ok = !comm_is_root() || journal_commit(&lock->journal, error);
    lock->is_published = comm_all_ok(ok, error);
    if (lock->is_published && !manifest->undo.version && comm_is_root())
        delete_outdated_undo_files(lock);
    if (lock->is_published && lock->has_parts && comm_is_root())
        part_set_notice_surplus(lock->output, (uint32_t)lock->files.count);
    return lock->is_published;
}

static void rename_companions_as_partial(const struct locked_file *file, const char *name)
{
    AUTO_FREE char *path = manifest_path(name);
    AUTO_FREE char *undo = manifest_undo_path(name);
    rename_no_replace(file->undo, undo);
    if (rename_no_replace(file->manifest, path))
        manifest_mark_partial(path);
}

bool publish_rename_as_partial(const struct output_lock *lock, const char *name)
{
    bool is_renamed = comm_is_root() && !lock->has_parts && rename_no_replace(lock->output, name);
    if (is_renamed)
        rename_companions_as_partial(lock->files.at, name);
    return comm_any(is_renamed);
}
