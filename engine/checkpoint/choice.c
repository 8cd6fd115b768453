#include "checkpoint/choice.h"

#include <inttypes.h>
#include <string.h>

#include "checkpoint/store.h"
#include "publish/output_lock.h"
#include "undo/undo_file.h"
#include "util/log.h"
#include "util/text.h"
#include "verify/annex_verify.h"
#include "verify/manifest_json.h"
#include "verify/verify.h"

/* The clocks of nodes differ. */
#define CLOCK_SLACK_NS UINT64_C(2000000000)

/* The last job may have been killed as it published one. */
static bool settle_killed_merges(const struct options *options, const struct checkpoint_spec *spec,
                                 struct error *error)
{
    AUTO_STRINGS strings pending = {0};
    checkpoint_store_list_pending(spec, &pending);
    vec_each (path, &pending) {
        if (!output_lock_settle(options, *path, error))
            return false;
    }
    return true;
}

static bool is_candidate(const struct stored_checkpoint *checkpoint)
{
    return checkpoint->file_count && !checkpoint->is_partial;
}

static bool check_one_series(const checkpoint_list *list, struct error *error)
{
    const struct stored_checkpoint *first = NULL;
    vec_each (checkpoint, list) {
        if (!is_candidate(checkpoint))
            continue;
        if (first && !checkpoints_are_of_one_series(first, checkpoint))
            return fail(
                error,
                "the checkpoints %s and %s differ in more than their numbers, so neither is "
                "the newer; move one kind away, or name only one in the pattern",
                first->path, checkpoint->path);
        first = checkpoint;
    }
    return true;
}

/* As one that was merged by hand, when some ranks had not written theirs. */
static bool lacks_files(const checkpoint_list *list, const struct stored_checkpoint *checkpoint)
{
    for (const struct stored_checkpoint *older = checkpoint + 1; older <= vec_last(list); older++) {
        if (is_candidate(older))
            return checkpoint->tasks != checkpoint->file_count &&
                   checkpoint->file_count < older->file_count;
    }
    return false;
}

static bool verify(const struct options *options, const struct stored_checkpoint *checkpoint,
                   struct error *error)
{
    const char *path = checkpoint->path;
    AUTO(manifest_free) struct manifest manifest = {0};
    AUTO(undo_file_close) struct undo_file undo = {0};
    if (!manifest_load(path, &manifest, error))
        return false;
    if (!checkpoint->file_count)
        return fail(error, "its inputs had other names");
    if (!undo_file_open(&undo, path, &manifest, error))
        return false;
    return verify_undo(undo.path, path, &manifest, error) &&
           verify_file(path, path, &manifest, resources_of(options), NULL, error);
}

/* The same kind of job as wrote it may have steps of any size, which are checked as they start. */
static bool check_tasks(const struct options *options, const struct checkpoint_spec *spec,
                        const struct stored_checkpoint *checkpoint, struct error *error)
{
    uint64_t tasks = (uint64_t)(options->expect == UNSET ? options->job_tasks : options->expect);
    if (!tasks || tasks == checkpoint->file_count || tasks == checkpoint->tasks ||
        !strstr(spec->pattern, "{rank}"))
        return true;
    return fail(error,
                "the checkpoint %s was written by %s, and this job has %" PRIu64
                "; ask for %s, or name another folder to start afresh",
                checkpoint->path, label_count(checkpoint->file_count, "rank").text, tasks,
                label_count(checkpoint->file_count, "task").text);
}

static void notice_younger(const checkpoint_list *list, const struct stored_checkpoint *chosen)
{
    for (const struct stored_checkpoint *other = chosen + 1; other <= vec_last(list); other++) {
        if (is_candidate(other) && other->written_ns > chosen->written_ns + CLOCK_SLACK_NS) {
            log_notice("%s was written after %s, but checkpoints go by their numbers; move those "
                       "away that no longer count",
                       other->path, chosen->path);
            return;
        }
    }
}

bool checkpoint_choose(const struct options *options, const struct checkpoint_spec *spec,
                       char **chosen, struct error *error)
{
    AUTO(checkpoint_list_free) checkpoint_list list = {0};
    *chosen = NULL;
    if (!settle_killed_merges(options, spec, error) || !checkpoint_store_list(spec, &list, error) ||
        !check_one_series(&list, error))
        return false;
    size_t damaged = 0;
    vec_each (checkpoint, &list) {
        if (checkpoint->is_partial || (checkpoint->file_count && lacks_files(&list, checkpoint))) {
            log_notice("the checkpoint %s is passed over, since it is incomplete",
                       checkpoint->path);
        } else if (verify(options, checkpoint, error)) {
            notice_younger(&list, checkpoint);
            *chosen = xstrdup(checkpoint->path);
            return check_tasks(options, spec, checkpoint, error);
        } else if (error->code == ERROR_NO_MEMORY || error->code == ERROR_NO_DESCRIPTORS) {
            return false;
        } else {
            log_notice("the checkpoint %s is passed over, since it is damaged: %s",
                       checkpoint->path, error->text);
            damaged++;
        }
    }
    return !damaged || fail(error,
                            "no checkpoint in %s is sound; restore one from a copy, or move them "
                            "away to start afresh",
                            spec->folder);
}
