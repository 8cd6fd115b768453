#include "stage/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "io/manifest_file.h"
#include "io/team.h"

static bool is_still_as_claimed(const struct claim *claim)
{
    struct stat now;
    return file_look(claim->output, &now) && now.st_ino == claim->replaced.st_ino &&
           now.st_size == claim->replaced.st_size &&
           modified_ns(&now) == modified_ns(&claim->replaced);
}

static bool publish_alone(struct claim *claim, const struct options *options,
                          struct manifest *manifest, struct error *error)
{
    struct stat status;
    if ((options->append && chmod(claim->draft, claim->replaced.st_mode & 0777) != 0) ||
        !file_look(claim->draft, &status))
        return claim_cannot(claim, "finished", error);
    manifest->output_size = (uint64_t)status.st_size;
    manifest->output_modified_ns = modified_ns(&status);

    AUTO_BUFFER struct buffer json = {0};
    manifest_encode(manifest, &json);
    AUTO_CLOSE int fd =
        open(claim->manifest_draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0666);
    if (fd < 0 || !write_durably(fd, buffer_bytes(&json)) || !claim_note(claim, &status, options))
        return claim_cannot(claim, "given its manifest", error);

    if (claim->replaces && !is_still_as_claimed(claim))
        return fail(error, "%s changed during the merge, and is left as it is; run the merge again",
                    claim->output);
    if (claim->replaces ? rename(claim->draft, claim->output) != 0
                        : !rename_no_replace(claim->draft, claim->output))
        return claim_cannot(claim, "given its name", error);
    claim->is_unfinished = true;
    return (rename(claim->manifest_draft, claim->manifest) == 0 && sync_folder_of(claim->output)) ||
           fail(error,
                "%s is complete, but it or its manifest may not survive a crash (%s), so the "
                "inputs are kept; run the same command again to finish",
                claim->output, strerror(errno));
}

/* Requests to stop wait from here until the claim is released. */
bool publish_output(struct claim *claim, const struct options *options, struct manifest *manifest,
                    struct error *error)
{
    interrupt_hold(true);
    claim->is_published =
        team_agree(!team_leads() || publish_alone(claim, options, manifest, error), error);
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
