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
static char *intention(const struct stat *draft, const struct options *options)
{
    AUTO_FREE char *file = file_identity(draft);
    return text_format("%s%016" PRIx64 "\n", file, options->fingerprint);
}

bool claim_cannot(const char *output, const char *verb, struct error *error)
{
    return fail(error, "%s cannot be %s: %s; %s, or choose another output", output, verb,
                strerror(errno), way_out_of(errno));
}

static bool has_parts(const struct options *options, const char *output)
{
    return options->parts && parts_has_field(output);
}

/* All parts share one, so their number is not bound by that of descriptors. */
static char *lock_of(const struct options *options, const char *output)
{
    AUTO_FREE char *first = parts_name(output, 0);
    return has_parts(options, output) ? path_hidden(first, "parts") : path_hidden(output, "lock");
}

bool claim_is_pending(const struct options *options, const char *output)
{
    AUTO_FREE char *lock = lock_of(options, output);
    return team_any(team_leads() && access(lock, F_OK) == 0);
}

/* Where the file system has no locks, drafts are still safe: each has a name of its own. */
static bool take_lock(struct claim *claim, bool *is_exclusive, struct error *error)
{
    for (;;) {
        struct stat held, named;
        int fd = open(claim->lock, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (fd < 0)
            return claim_cannot(claim->output, "created", error);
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

/* False if there were none. */
static bool delete_old_drafts(const char *output)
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
static void delete_old_part_drafts(const struct claim *claim)
{
    for (uint32_t part = 0;; part++) {
        AUTO_FREE char *output = parts_name(claim->output, part);
        AUTO_FREE char *manifest_draft = path_hidden(output, "manifest");
        bool has_manifest = unlink(manifest_draft) == 0;
        if (!delete_old_drafts(output) && !has_manifest && part >= claim->files.count)
            return;
    }
}

static bool recover_parts(struct claim *claim, const struct options *options, struct error *error)
{
    struct swap swap = {claim->output, .journal = claim->lock_fd};
    bool stands, ok = swap_recover(&swap, &stands);
    claim->is_unfinished = ok ? stands : lseek(claim->lock_fd, 0, SEEK_END) != 0;
    claim->is_published = ok && stands && swap.command == options->fingerprint;
    if (!ok && errno == EEXIST)
        error_set(error,
                  "%s: a killed merge put the earlier parts aside, and another file has taken the "
                  "name of one; move that away",
                  claim->output);
    else if (!ok)
        claim_cannot(claim->output, "cleared of an earlier merge", error);
    swap_free(&swap);
    return ok;
}

/* A merge that was killed after it renamed its draft has only the manifest and the inputs left. */
static bool recover(struct claim *claim, const struct options *options, struct error *error)
{
    const struct claimed_file *claimed = claim->files.at;
    char note[128] = "";
    struct stat status;
    bool is_read = pread(claim->lock_fd, note, sizeof note - 1, 0) >= 0;
    if (is_read && *note && file_look(claim->output, &status)) {
        AUTO_FREE char *file = file_identity(&status);
        AUTO_FREE char *ours = intention(&status, options);
        claim->is_unfinished = text_starts_with(note, file);
        claim->is_published = text_equal(note, ours);
    } else if (!is_read || (*note && errno != ENOENT)) {
        claim->is_unfinished = lseek(claim->lock_fd, 0, SEEK_END) != 0;
        return claim_cannot(claim->output, "locked", error);
    }
    if (!claim->is_unfinished)
        return unlink(claimed->manifest_draft) == 0 || errno == ENOENT ||
               claim_cannot(claim->output, "cleared of an earlier merge", error);
    return ((rename(claimed->manifest_draft, claimed->manifest) == 0 || errno == ENOENT) &&
            sync_folder_of(claim->output)) ||
           claim_cannot(claim->output, "given its manifest", error);
}

static bool is_manifest(const char *path)
{
    struct manifest manifest = {0};
    bool ok = manifest_read(path, &manifest);
    manifest_free(&manifest);
    return ok;
}

/* Another command would replace the output with the inputs that happen to be left. */
static bool check_no_input_is_gone(const struct claimed_file *file, struct error *error)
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

static bool check_may_write(struct claimed_file *file, const struct options *options,
                            struct error *error)
{
    struct stat status;
    file->replaces = lstat(file->output, &status) == 0;
    if (!file->replaces && errno != ENOENT)
        return claim_cannot(file->output, "created", error);
    if (file->replaces && !S_ISREG(status.st_mode))
        return fail(error, "%s exists and is %s; choose another output", file->output,
                    S_ISDIR(status.st_mode) ? "a folder, whose name as an output must end in a /"
                    : S_ISLNK(status.st_mode)
                        ? "a link, which a merge would replace rather than follow"
                        : "no regular file");
    if (file->replaces && !options->force && !options->append)
        return fail(error, "%s exists; choose another output, %s", file->output,
                    options->parts ? "or replace all parts with --force"
                                   : "replace it with --force, or add to it with -a");
    if (!file->replaces && options->append)
        return fail(error, "%s does not exist, so there is nothing to add to; leave out -a",
                    file->output);
    file->replaces_manifest = lstat(file->manifest, &status) == 0;
    if (!file->replaces_manifest && errno != ENOENT)
        return claim_cannot(file->output, "given a manifest", error);
    if (file->replaces_manifest &&
        (!S_ISREG(status.st_mode) || (!options->force && !is_manifest(file->manifest))))
        return fail(error, "%s is where the manifest goes, and holds something else; move it away",
                    file->manifest);
    return !file->replaces || file_look(file->output, &file->replaced) ||
           claim_cannot(file->output, "read", error);
}

/* A folder that is named outright must exist, so that a typing error does not make one. */
static bool prepare_folder(const struct claim *claim, const char *output,
                           const struct options *options, struct error *error)
{
    AUTO_FREE char *folder = path_folder(output);
    bool may_create = options->job_folder ||
                      (options->output && !text_equal(options->output, claim->output)) ||
                      (claim->has_parts && strchr(parts_own_names(claim->output), '/'));
    if (may_create && !options->dry_run && !make_folders(folder))
        return claim_cannot(output, "created", error);
    return access(folder, W_OK | X_OK) == 0 || (may_create && errno == ENOENT) ||
           claim_cannot(output, "created", error);
}

/* What is added to a private file stays private, even while it is being written. */
static bool create_draft(const struct claimed_file *file, const struct options *options,
                         struct error *error)
{
    mode_t mode = options->append ? (file->replaced.st_mode & 0666) | 0600 : 0666;
    AUTO_CLOSE int fd = stripes_create(file->draft, mode, options);
    if (fd >= 0 && options->append)
        (void)!fchown(fd, (uid_t)-1, file->replaced.st_gid); /* if we are in that group */
    return fd >= 0 || claim_cannot(file->output, "created", error);
}

/* Only a killed merge leaves its lock file. Looking for each part's drafts would be slow. */
static bool lock_and_recover(struct claim *claim, const struct options *options,
                             struct error *error)
{
    bool is_exclusive = false, was_killed = access(claim->lock, F_OK) == 0;
    if (!take_lock(claim, &is_exclusive, error) ||
        !(claim->has_parts ? recover_parts : recover)(claim, options, error))
        return false;
    if (is_exclusive && !claim->has_parts)
        delete_old_drafts(claim->output);
    else if (is_exclusive && was_killed)
        delete_old_part_drafts(claim);
    return true;
}

static bool take_alone(struct claim *claim, const struct options *options, struct error *error)
{
    bool ok = true;
    vec_each (file, &claim->files)
        ok = ok && prepare_folder(claim, file->output, options, error);
    ok = ok && (options->dry_run || lock_and_recover(claim, options, error));
    if (claim->is_published)
        return ok;
    vec_each (file, &claim->files)
        ok = ok &&
             (!claim->is_unfinished || options->append || check_no_input_is_gone(file, error)) &&
             check_may_write(file, options, error);
    vec_each (file, &claim->files)
        ok = ok && (options->dry_run || create_draft(file, options, error));
    return ok;
}

static void remove_if_interrupted(struct claim *claim)
{
    struct leftovers *leftovers = &claim->leftovers;
    leftovers->draft = claim->files.at->draft;
    vec_each (file, &claim->files) {
        if (file != claim->files.at)
            vec_append(&leftovers->others, file->draft);
        vec_append(&leftovers->others, file->manifest_draft);
    }
    if (!claim->is_unfinished)
        vec_append(&leftovers->others, claim->lock);
    interrupt_removes(leftovers);
}

static bool delete_drafts(const struct claim *claim)
{
    bool ok = true;
    vec_each (file, &claim->files) {
        ok &= unlink(file->draft) == 0 || errno == ENOENT;
        if (claim->has_parts || !claim->is_unfinished)
            ok &= unlink(file->manifest_draft) == 0 || errno == ENOENT;
    }
    return ok;
}

/* While a part's draft remains, so does the lock file, which makes the next merge look for it. */
static void unlock(struct claim *claim)
{
    if (claim->lock_fd < 0)
        return;
    bool is_clear = claim->is_published || delete_drafts(claim) || !claim->has_parts;
    if (is_clear && !claim->is_unfinished)
        unlink(claim->lock);
    close_descriptor(&claim->lock_fd);
    claim->lock_fd = -1;
}

/* Collective. */
static uint64_t new_id(void)
{
    uint64_t id = 0;
    if (team_leads() && getrandom(&id, sizeof id, 0) != sizeof id)
        id = (uint64_t)time(NULL) << 32 | (uint64_t)getpid();
    team_sum(&id, 1);
    return id;
}

bool claim_take(struct claim *claim, const struct options *options, const char *output,
                struct error *error)
{
    *claim = (struct claim){output, has_parts(options, output), new_id(),
                            .lock = lock_of(options, output), .lock_fd = -1};
    AUTO_FREE char *draft_suffix = text_format("%016" PRIx64 ".tmp", claim->id);
    for (uint32_t part = 0; part < (claim->has_parts ? options->parts : 1); part++) {
        char *name = claim->has_parts ? parts_name(output, part) : xstrdup(output);
        vec_append(&claim->files,
                   (struct claimed_file){name, path_hidden(name, draft_suffix), manifest_path(name),
                                         .manifest_draft = path_hidden(name, "manifest")});
    }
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
    vec_each (file, &claim->files) {
        free(file->output);
        free(file->draft);
        free(file->manifest);
        free(file->manifest_draft);
    }
    free(claim->files.at);
    free(claim->leftovers.others.at);
    free(claim->lock);
    interrupt_hold(claim->is_published);
}

bool claim_note(struct claim *claim, const struct stat *draft, const struct options *options)
{
    AUTO_FREE char *note = intention(draft, options);
    claim->is_unfinished = false; /* any earlier note is lost now */
    return write_durably(claim->lock_fd, (struct bytes){(const unsigned char *)note, strlen(note)});
}
