#include "resume.h"

#include "cmd_verify.h"
#include "publish/publish.h"
#include "scan/job_outputs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/records.h"
#include "verify/annex_verify.h"
#include "verify/part_set.h"

static uint64_t listed_bytes(const struct manifest *manifest)
{
    uint64_t bytes = 0;
    vec_each (input, &manifest->inputs)
        bytes += input->id.size;
    return bytes;
}

/* A set that has turned out not to be finished must not keep its plain name. */
static bool withdraw(const struct options *options, const struct output_lock *lock)
{
    AUTO_FREE char *name = path_marked(lock->output, "partial");
    if (options->job_live || options->append || options->job_has_task_folders ||
        !publish_rename_as_partial(lock, name))
        return false;
    log_notice("%s is now %s", lock->output, name);
    records_write_output(name, 0, 0, 0, true);
    return false;
}

bool resume_check(const struct options *options, const struct input_set *set,
                  const struct output_lock *lock, struct manifest *manifest, struct error *error)
{
    if (!options->job_folder)
        log_notice("this command has written %s, but did not finish; doing that now", set->output);
    struct options checking = *options;
    checking.quiet |= options->job_folder != NULL;
    vec_each (file, &lock->files) {
        manifest_free(manifest);
        if (!cmd_verify_values(&checking, file->output, manifest, NULL, error))
            return false;
        if (!verify_undo(file->undo, file->output, manifest, error))
            return false;
        /* The helper may not have heard of it, and counts each name once. */
        if (!set->is_restored)
            records_write_output(file->output, file == lock->files.at ? listed_bytes(manifest) : 0,
                                 manifest->output.size, 0, set->is_partial);
    }
    AUTO(id_table_free) struct id_table checked_sets = {0};
    if (!part_set_check(vec_last(&lock->files)->output, &manifest->part, &checked_sets, error))
        return false;
    if (options->job_folder)
        return job_outputs_check_inputs(set, manifest, error) || withdraw(options, lock);
    const struct input *input = manifest_find_input(manifest, set, UNLISTED);
    return !input || fail(error,
                          "%s is new or has changed since this command wrote %s, which may be the "
                          "only copy of the other inputs; move that away, or choose another output",
                          input->label, set->output);
}
