#include "stage/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/pattern.h"
#include "base/text.h"
#include "io/manifest_file.h"
#include "io/stripes.h"
#include "io/team.h"

static char *identity(const struct stat *status)
{
    return text_format("%" PRIu64 " %" PRIu64 " %" PRIu64 " ", (uint64_t)status->st_ino,
                       (uint64_t)status->st_size, modified_ns(status));
}

/* What the lock file holds while a draft is being published. */
static char *intention(const struct stat *draft, const struct options *options)
{
    AUTO_FREE char *file = identity(draft);
    return text_format("%s%016" PRIx64 "\n", file, options->fingerprint);
}

bool claim_cannot(const struct claim *claim, const char *verb, struct error *error)
{
    return fail(error, "%s cannot be %s: %s; %s, or choose another output", claim->output, verb,
                strerror(errno), way_out_of(errno));
}

bool claim_is_pending(const char *output)
{
    AUTO_FREE char *lock = path_hidden(output, "lock");
    return team_any(team_leads() && access(lock, F_OK) == 0);
}

/* Where the file system has no locks, drafts are still safe: each has a name of its own. */
static bool take_lock(struct claim *claim, bool *is_exclusive, struct error *error)
{
    for (;;) {
        struct stat held, named;
        int fd = open(claim->lock, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (fd < 0)
            return claim_cannot(claim, "created", error);
        *is_exclusive = flock(fd, LOCK_EX | LOCK_NB) == 0;
        if (!*is_exclusive && errno == EWOULDBLOCK) {
            close(fd);
            return fail(
                error,
                "%s is being written by another merge; wait for that, or choose another output",
                claim->output);
        }
        /* The last holder deletes the file, and may have done so since we opened it. */
        if (fstat(fd, &held) == 0 && stat(claim->lock, &named) == 0 &&
            held.st_ino == named.st_ino) {
            claim->lock_fd = fd;
            return true;
        }
        close(fd);
    }
}

static void delete_old_drafts(const char *output)
{
    AUTO_FREE char *start = path_hidden(output, "");
    AUTO_FREE char *literal = pattern_escape(start);
    AUTO_FREE char *pattern = text_format("%s????????????????.tmp", literal);
    glob_t found = {0};
    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
}

/* A merge that was killed after it renamed its draft has only the manifest and the inputs left. */
static bool recover(struct claim *claim, const struct options *options, struct error *error)
{
    char note[128] = "";
    struct stat status;
    bool is_read = pread(claim->lock_fd, note, sizeof note - 1, 0) >= 0;
    if (is_read && *note && file_look(claim->output, &status)) {
        AUTO_FREE char *file = identity(&status);
        AUTO_FREE char *ours = intention(&status, options);
        claim->is_unfinished = text_starts_with(note, file);
        claim->is_published = text_equal(note, ours);
    } else if (!is_read || (*note && errno != ENOENT)) {
        claim->is_unfinished = lseek(claim->lock_fd, 0, SEEK_END) != 0;
        return claim_cannot(claim, "locked", error);
    }
    if (!claim->is_unfinished)
        return unlink(claim->manifest_draft) == 0 || errno == ENOENT ||
               claim_cannot(claim, "cleared of an earlier merge", error);
    return ((rename(claim->manifest_draft, claim->manifest) == 0 || errno == ENOENT) &&
            sync_folder_of(claim->output)) ||
           claim_cannot(claim, "given its manifest", error);
}

static bool is_manifest(const char *path)
{
    AUTO_BUFFER struct buffer json = {0};
    struct manifest manifest = {0};
    struct error unused;
    bool ok = file_read_text(path, &json) &&
              manifest_decode(buffer_bytes(&json), path, &manifest, &unused);
    manifest_free(&manifest);
    return ok;
}

static bool check_may_write(struct claim *claim, const struct options *options, struct error *error)
{
    struct stat status;
    claim->replaces = lstat(claim->output, &status) == 0;
    if (!claim->replaces && errno != ENOENT)
        return claim_cannot(claim, "created", error);
    if (claim->replaces && !S_ISREG(status.st_mode))
        return fail(error, "%s exists and is %s; choose another output", claim->output,
                    S_ISDIR(status.st_mode) ? "a folder, whose name as an output must end in a /"
                    : S_ISLNK(status.st_mode)
                        ? "a link, which a merge would replace rather than follow"
                        : "no regular file");
    if (claim->replaces && !options->force && !options->append)
        return fail(
            error,
            "%s exists; choose another output, replace it with --force, or add to it with -a",
            claim->output);
    if (!claim->replaces && options->append)
        return fail(error, "%s does not exist, so there is nothing to add to; leave out -a",
                    claim->output);
    bool has_manifest = lstat(claim->manifest, &status) == 0;
    if (!has_manifest && errno != ENOENT)
        return claim_cannot(claim, "given a manifest", error);
    if (has_manifest &&
        (!S_ISREG(status.st_mode) || (!options->force && !is_manifest(claim->manifest))))
        return fail(error, "%s is where the manifest goes, and holds something else; move it away",
                    claim->manifest);
    return !claim->replaces || file_look(claim->output, &claim->replaced) ||
           claim_cannot(claim, "read", error);
}

/* A folder that is named outright must exist, so that a typing error does not make one. */
static bool prepare_folder(const struct claim *claim, const struct options *options,
                           struct error *error)
{
    AUTO_FREE char *folder = path_folder(claim->output);
    bool may_create =
        options->job_folder || (options->output && !text_equal(options->output, claim->output));
    if (may_create && !options->dry_run && !make_folders(folder))
        return claim_cannot(claim, "created", error);
    return access(folder, W_OK | X_OK) == 0 || (may_create && errno == ENOENT) ||
           claim_cannot(claim, "created", error);
}

/* What is added to a private file stays private, even while it is being written. */
static bool create_draft(const struct claim *claim, const struct options *options,
                         struct error *error)
{
    mode_t mode = options->append ? (claim->replaced.st_mode & 0666) | 0600 : 0666;
    AUTO_CLOSE int fd = stripes_create(claim->draft, mode, options);
    if (fd >= 0 && options->append)
        (void)!fchown(fd, (uid_t)-1, claim->replaced.st_gid); /* if we are in that group */
    return fd >= 0 || claim_cannot(claim, "created", error);
}

static bool take_alone(struct claim *claim, const struct options *options, struct error *error)
{
    if (!prepare_folder(claim, options, error))
        return false;
    if (options->dry_run)
        return check_may_write(claim, options, error);
    bool is_exclusive = false;
    if (!take_lock(claim, &is_exclusive, error) || !recover(claim, options, error))
        return false;
    if (is_exclusive)
        delete_old_drafts(claim->output);
    return claim->is_published ||
           (check_may_write(claim, options, error) && create_draft(claim, options, error));
}

static void remove_if_interrupted(struct claim *claim)
{
    claim->leftovers = (struct leftovers){
        claim->draft, {claim->manifest_draft, claim->is_unfinished ? NULL : claim->lock}};
    interrupt_removes(&claim->leftovers);
}

static void unlock(struct claim *claim)
{
    if (claim->lock_fd < 0)
        return;
    unlink(claim->draft);
    if (!claim->is_unfinished) {
        unlink(claim->manifest_draft);
        unlink(claim->lock);
    }
    close_descriptor(&claim->lock_fd);
    claim->lock_fd = -1;
}

bool claim_take(struct claim *claim, const struct options *options, const char *output,
                struct error *error)
{
    AUTO_BUFFER struct buffer draft = {0};
    AUTO_FREE char *proposal = path_temporary(output);
    put_string(&draft, proposal);
    team_broadcast(&draft);
    *claim = (struct claim){output,
                            .draft = xstrdup(get_string(&(struct bytes){draft.data, draft.size})),
                            .manifest = manifest_path(output),
                            .manifest_draft = path_hidden(output, "manifest"),
                            .lock = path_hidden(output, "lock"),
                            .lock_fd = -1};
    interrupt_hold(true);
    bool ok = !team_leads() || take_alone(claim, options, error);
    if (!ok)
        unlock(claim);
    else if (claim->lock_fd >= 0 && !claim->is_published)
        remove_if_interrupted(claim);
    interrupt_hold(false);
    if (!team_agree(ok, error))
        return false;

    claim->is_published = team_any(claim->is_published);
    claim->is_unfinished = team_any(claim->is_unfinished);
    if (!team_leads() && !options->dry_run && !claim->is_published)
        remove_if_interrupted(claim);
    return true;
}

/* A request to stop that came too late for this merge waits for the next, if there is one. */
void claim_release(struct claim *claim)
{
    interrupt_hold(true);
    interrupt_removes(NULL);
    unlock(claim);
    free(claim->draft);
    free(claim->manifest);
    free(claim->manifest_draft);
    free(claim->lock);
    interrupt_hold(claim->is_published);
}

bool claim_note(struct claim *claim, const struct stat *draft, const struct options *options)
{
    AUTO_FREE char *note = intention(draft, options);
    claim->is_unfinished = false; /* any earlier note is lost now */
    return write_durably(claim->lock_fd, (struct bytes){(const unsigned char *)note, strlen(note)});
}
