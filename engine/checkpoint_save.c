#include "checkpoint_save.h"

#include <unistd.h>

#include "checkpoint/store.h"
#include "checkpoint/wholeness.h"
#include "comm/comm.h"
#include "scan/find.h"
#include "scan/job_outputs.h"
#include "spank/common/job_files.h"
#include "util/paths.h"
#include "verify/manifest_json.h"

/* It takes any files, however unlike. */
#define EACH_FILE_BY_ITSELF "/=apart"

void checkpoints_free(struct checkpoints *checkpoints)
{
    checkpoint_spec_free(&checkpoints->spec);
    free((char *)checkpoints->pattern);
    sets_free(&checkpoints->sets);
}

/* Slurm counts the steps of a requeued job's earlier runs too. */
static bool has_failed_step(const struct options *job)
{
    if (!job->job_folder)
        return job->job_step_failed;
    AUTO_FREE char *folder = path_folder(job->job_folder);
    AUTO_FREE char *mark = path_join(folder, JOB_FILES_TASK_FAILED);
    return comm_any(access(mark, F_OK) == 0) || (job->job_step_failed && !job->job_restarts);
}

/* By a list of what is taken over, so that no new option comes to change a checkpoint. */
static void make_options(struct checkpoints *checkpoints, const struct options *job)
{
    checkpoints->options = (struct options){
        .are_for_checkpoints = true,
        .inputs = {.at = &checkpoints->pattern, .count = 1},
        .output = checkpoints->spec.folder,
        .expect = UNSET,
        .allow_gaps = true,
        .allow_ragged = true,
        .allow_repeats = true,
        .verify = true,
        .force = true,
        .reversible = true,
        .skips_presets = true,
        .buffer_mib = job->buffer_mib,
        .threads = job->threads,
        .storage = job->storage,
        .keys.missing = UNSET,
        .rows.shuffle = UNSET,
        .words = job->words,
        .word_count = job->word_count,
        .fingerprint = job->fingerprint,
        .job_folder = job->job_folder,
        .job_id = job->job_id,
        .job_tasks = job->expect == UNSET ? job->job_tasks : job->expect,
        .job_restarts = job->job_restarts,
        .job_live = job->job_live,
        .job_failed = job->job_failed,
        .job_step_failed = has_failed_step(job),
        .job_has_outputs = true, /* so it is no fault if there are none */
    };
}

bool checkpoints_find(struct checkpoints *checkpoints, const struct options *job,
                      const set_list *others, struct error *error)
{
    if (!job->job_checkpoint)
        return true;
    if (!checkpoint_spec_parse(job->job_checkpoint, &checkpoints->spec, error))
        return false;
    AUTO_FREE char *folder = job->job_folder ? NULL : find_checkpoint_folder(job);
    checkpoints->pattern =
        folder ? path_join(folder, checkpoints->spec.pattern) : xstrdup(checkpoints->spec.pattern);
    checkpoints->keep = (uint64_t)job->job_checkpoint_keep;
    make_options(checkpoints, job);
    if (!find_sets(&checkpoints->options, &checkpoints->sets, error))
        return false;
    wholeness_judge(&checkpoints->options, &checkpoints->sets, others);
    return true;
}

/* Its files may have been restored from the stored one, or merged into that while the job ran. */
static void compare_with_stored(struct input_set *set)
{
    AUTO_FREE char *path = manifest_path(set->whole_output);
    AUTO(manifest_free) struct manifest manifest = {0};
    uint64_t listed = 0, merged = 0;
    if (comm_is_root() && access(set->whole_output, F_OK) == 0 && manifest_read(path, &manifest)) {
        listed = job_outputs_count_listed(set, &manifest);
        merged = manifest_find_input(&manifest, set, MERGED) != NULL;
    }
    comm_allreduce_sum(&listed, 1);
    set->is_restored = listed == set->inputs.count && !comm_any(merged);
    if (listed && listed < set->inputs.count && !set->is_partial)
        wholeness_deny(set, "only some of its files were written again; a program that just reads "
                            "its own should open it read-only");
    if (listed < set->inputs.count)
        return;
    free(set->output);
    set->output = xstrdup(set->whole_output);
    set->is_published = true;
    set->is_partial = false;
}

/* Where the number of tasks is not known, nothing in the buffer shows that the last rank lags. */
static void compare_with_earlier(const struct checkpoints *checkpoints, struct input_set *set)
{
    if (set->is_published || set->is_partial ||
        set->inputs.count == (uint64_t)checkpoints->options.job_tasks)
        return;
    uint64_t count = comm_is_root() ? checkpoint_store_newest_count(&checkpoints->spec) : 0;
    comm_allreduce_sum(&count, 1);
    if (set->inputs.count < count)
        wholeness_deny(set, "it has fewer files than the one before; if that is meant, give their "
                            "number to --expect");
}

bool checkpoints_merge(const struct checkpoints *checkpoints, struct merge_request request)
{
    struct input_set *set = request.set;
    struct options options = checkpoints->options;
    compare_with_stored(set);
    compare_with_earlier(checkpoints, set);
    if ((set->is_published && !options.job_folder) || (set->is_partial && options.job_live))
        return true;
    options.skip_damaged = set->is_partial; /* they are saved as they are */
    if (!merge_set(&(struct merge_request){.options = &options,
                                           .set = set,
                                           .fallback_rule = EACH_FILE_BY_ITSELF,
                                           .finish = request.finish}))
        return false;
    if (checkpoints->keep && !set->is_partial && comm_is_root())
        checkpoint_store_prune(&checkpoints->spec, set->output, checkpoints->keep);
    return true;
}
