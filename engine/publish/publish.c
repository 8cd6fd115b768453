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
    const struct locked_file *file = &lock->files.at[part];
    if (file->is_update && chmod(file->temp_file, file->replaced.st_mode & 0777) != 0)
        return locked_file_cannot(file->output, "finished", error);
    struct stat status;
    if (!file_stat_fresh(file->temp_file, &status))
        return locked_file_cannot(file->output, "finished", error);
    manifest->output = file_id_of(&status);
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

bool publish_output(struct output_lock *lock, struct error *error)
{
    /* A crash from here on must leave the journal, and the files that it names. */
    signals_set_cleanup_files(NULL);
    bool ok = !comm_is_root() || journal_commit(&lock->journal, error);
    lock->is_published = comm_all_ok(ok, error);
    if (lock->is_published && lock->has_parts && comm_is_root())
        part_set_notice_surplus(lock->output, (uint32_t)lock->files.count);
    return lock->is_published;
}

static bool remove_input(const struct manifest_input *input, const char *output,
                         struct error *error)
{
    struct file_id now;
    if (file_id_read(input->path, &now)) {
        if (!file_id_unchanged(input->id, now))
            return fail(error,
                        "%s changed after it was read, so it is kept; %s has what it held before",
                        input->path, output);
        if (unlink(input->path) == 0)
            return true;
    }
    if (errno == ENOENT) /* a killed run has removed it */
        return true;
    return fail(error,
                "%s cannot be removed: %s; %s is complete, so delete it by hand, or run the same "
                "command again",
                input->path, strerror(errno), output);
}

/* An input on one node's own disk goes to the first rank there, and the others go round. */
static bool is_for_this_rank(const struct manifest_input *input, size_t index)
{
    if (!input->node)
        return index % comm_size() == comm_rank();
    const char *node = comm_topology()->node_names[comm_node()];
    return text_equal(input->node, node) && comm_rank_on_node() == 0;
}

bool publish_finish(struct output_lock *lock, const struct manifest *manifest, struct error *error)
{
    assert(lock->is_published);
    bool ok = true;
    for (size_t i = 0; i < manifest->inputs.count; i++) {
        const struct manifest_input *input = &manifest->inputs.at[i];
        struct error later; /* the first is the one that is reported */
        if (input->is_to_be_removed && is_for_this_rank(input, i))
            ok &= remove_input(input, lock->output, ok ? error : &later);
    }
    if (!comm_all_ok(ok, error))
        return false;
    lock->journal.state = JOURNAL_EMPTY;
    return true;
}
