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

static bool prepare_alone(const struct claim *claim, uint32_t part, const struct options *options,
                          struct manifest *manifest, struct error *error)
{
    const struct claimed_file *file = &claim->files.at[part];
    struct stat status;
    if ((options->append && chmod(file->draft, file->replaced.st_mode & 0777) != 0) ||
        !file_look(file->draft, &status))
        return claim_cannot(file->output, "finished", error);
    manifest->output_size = (uint64_t)status.st_size;
    manifest->output_modified_ns = modified_ns(&status);
    if (claim->has_parts) {
        manifest->part = (struct manifest_part){part, (uint32_t)claim->files.count,
                                                parts_own_names(claim->output), claim->id};
        unlink(file->manifest_draft); /* there is one if --skip-damaged has started again */
    }

    AUTO_BUFFER struct buffer json = {0};
    manifest_encode(manifest, &json);
    AUTO_CLOSE int fd =
        open(file->manifest_draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0666);
    return (fd >= 0 && write_durably(fd, buffer_bytes(&json))) ||
           claim_cannot(file->output, "given its manifest", error);
}

/*
 * No rank may clear up while the file is being made. After the last part, requests to stop wait
 * until the claim is released.
 */
bool publish_prepare(const struct claim *claim, uint32_t part, const struct options *options,
                     struct manifest *manifest, struct error *error)
{
    interrupt_hold(true);
    bool ok =
        team_agree(true, error) &&
        team_agree(!team_leads() || prepare_alone(claim, part, options, manifest, error), error);
    interrupt_hold(!ok || part + 1 == claim->files.count);
    return ok;
}

static bool check_still_as_claimed(const struct claimed_file *file, struct error *error)
{
    struct stat now;
    return !file->replaces ||
           (file_look(file->output, &now) && now.st_ino == file->replaced.st_ino &&
            now.st_size == file->replaced.st_size &&
            modified_ns(&now) == modified_ns(&file->replaced)) ||
           fail(error, "%s changed during the merge, and is left as it is; run the merge again",
                file->output);
}

static bool publish_file(struct claim *claim, const struct options *options, struct error *error)
{
    const struct claimed_file *file = claim->files.at;
    struct stat status;
    if (!file_look(file->draft, &status) || !claim_note(claim, &status, options))
        return claim_cannot(file->output, "finished", error);
    if (!check_still_as_claimed(file, error))
        return false;
    if (file->replaces ? rename(file->draft, file->output) != 0
                       : !rename_no_replace(file->draft, file->output))
        return claim_cannot(file->output, "given its name", error);
    claim->is_unfinished = true;
    return (rename(file->manifest_draft, file->manifest) == 0 && sync_folder_of(file->output)) ||
           fail(error,
                "%s is complete, but it or its manifest may not survive a crash (%s), so the "
                "inputs are kept; run the same command again to finish",
                file->output, strerror(errno));
}

static bool swap_parts(struct claim *claim, struct swap *swap, const struct arrival *arrivals,
                       size_t count, struct error *error)
{
    claim->is_unfinished = false; /* any earlier journal is lost now */
    if (!swap_begin(swap, arrivals, count))
        return claim_cannot(claim->output, "finished", error);
    if (!swap_do(swap, arrivals, count)) {
        claim_cannot(claim->output, "given its names", error);
        claim->is_unfinished = !swap_undo(swap);
        return claim->is_unfinished &&
               fail(error, "%s; some parts are out of place until the next merge to these names",
                    error->text);
    }
    claim->is_unfinished = true;
    siblings_notice_surplus(claim->output, (uint32_t)claim->files.count);
    return swap_finish(swap) || fail(error,
                                     "%s is complete, but clearing up failed (%s), so the inputs "
                                     "are kept; run the same command again to finish",
                                     claim->output, strerror(errno));
}

static bool publish_parts(struct claim *claim, const struct options *options, struct error *error)
{
    AUTO_VEC VEC(struct arrival) arrivals = {0};
    vec_each (file, &claim->files) {
        if (!check_still_as_claimed(file, error))
            return false;
        vec_append(&arrivals,
                   (struct arrival){file->manifest_draft, file->manifest, file->replaces_manifest});
        vec_append(&arrivals, (struct arrival){file->draft, file->output, file->replaces});
    }
    struct swap swap = {claim->output, claim->lock_fd, .command = options->fingerprint};
    bool ok = swap_parts(claim, &swap, arrivals.at, arrivals.count, error);
    swap_free(&swap);
    return ok;
}

bool publish_output(struct claim *claim, const struct options *options, struct error *error)
{
    claim->is_published = team_agree(
        !team_leads() || (claim->has_parts ? publish_parts : publish_file)(claim, options, error),
        error);
    interrupt_removes(NULL);
    return claim->is_published;
}

static bool remove_input(const struct manifest_input *input, const char *output,
                         struct error *error)
{
    struct stat status;
    bool is_there = file_look(input->path, &status);
    if (is_there &&
        ((uint64_t)status.st_size != input->size || modified_ns(&status) != input->modified_ns))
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
bool publish_finish(struct claim *claim, const struct manifest *manifest, struct error *error)
{
    const char *node = team_topology()->node_names[team_node()];
    bool ok = true;
    for (size_t i = 0; i < manifest->inputs.count; i++) {
        const struct manifest_input *input = &manifest->inputs.at[i];
        bool is_ours = input->node ? text_equal(input->node, node) && team_rank_on_node() == 0
                                   : i % team_size() == team_rank();
        struct error later;
        if (input->is_to_be_removed && is_ours)
            ok &= remove_input(input, claim->output, ok ? error : &later);
    }
    claim->is_unfinished = !team_agree(ok, error);
    return !claim->is_unfinished;
}
