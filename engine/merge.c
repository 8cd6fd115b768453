#include "merge.h"

#include "append.h"
#include "cmd_info.h"
#include "comm/comm.h"
#include "info_tables.h"
#include "layout/layout.h"
#include "move/move.h"
#include "publish/publish.h"
#include "scan/find.h"
#include "scan/input_order.h"
#include "scan/scan.h"
#include "summary.h"
#include "util/arith.h"
#include "util/log.h"
#include "verify/manifest_json.h"
#include "verify/verify.h"

enum {
    DEFAULT_BUFFER_MIB = 128,
    BUFFER_MIB_PER_THREAD = 16, /* so that a round has work for all of many threads */
    LEAST_MIB_PER_THREAD = 8,   /* each has scratch space, which -b must cover */
    THREADS_BESIDE_BUFFER = 16,
    ROUNDS_PER_BUFFER = 4,
};

static struct resources resources_of(const struct options *options)
{
    unsigned threads = options->threads ? (unsigned)options->threads : comm_cores();
    uint64_t mib = options->buffer_mib
                       ? (uint64_t)options->buffer_mib
                       : max_u64(DEFAULT_BUFFER_MIB, (uint64_t)threads * BUFFER_MIB_PER_THREAD);
    threads = (unsigned)min_u64(threads, THREADS_BESIDE_BUFFER + mib / LEAST_MIB_PER_THREAD);
    return (struct resources){threads, mib * MIB / ROUNDS_PER_BUFFER};
}

/* Notes the time since the last call, if a stage went well. */
static bool timed(struct manifest *manifest, const char *stage, bool ok)
{
    static double since;
    double now = clock_seconds();
    if (ok && stage)
        vec_append(&manifest->timings, (struct timing){stage, now - since});
    since = now;
    return ok;
}

static bool verify_temp_file(const struct merge *merge, const struct locked_file *file,
                             struct manifest *manifest, struct error *error)
{
    if (!manifest->has_statistics)
        return verify_file(file->temp_file, file->output, manifest, merge->resources, error);
    return verify_and_summarise(file->temp_file, file->output, manifest, merge->resources, error);
}

/* Leaves a draft of one part, and of its manifest. A merge without --parts has one part. */
static bool write_part(struct merge *merge, const struct output_lock *lock, uint32_t part,
                       struct manifest *manifest, struct error *error)
{
    const struct options *options = merge->options;
    const struct locked_file *file = &lock->files.at[part];
    layout_part(merge, part);
    if (!timed(manifest, "move",
               move_values(merge, options->dry_run ? NULL : file->temp_file,
                           manifest->is_verified || options->skip_damaged, error)))
        return false;
    if (options->dry_run)
        return true;

    if (comm_is_root())
        manifest_build(manifest, &merge->plan, comm_topology());
    if (options->command == COMMAND_KEYS && !append_keep_rules(file->output, manifest, error))
        return false;
    if (manifest->is_verified || options->job_folder)
        manifest_share(manifest);
    return (!manifest->is_verified ||
            timed(manifest, "verify", verify_temp_file(merge, file, manifest, error))) &&
           publish_prepare(lock, part, options, manifest, error);
}

/* Leaves in `manifest` that of the last part. */
static bool run_stages(struct merge *merge, struct output_lock *lock, struct manifest *manifest,
                       struct summary *summary, struct error *error)
{
    const struct options *options = merge->options;
    manifest->timings.count = 0;
    manifest->has_statistics |= options->stats;
    manifest->is_verified = options_verify(options) || manifest->has_statistics;
    timed(manifest, NULL, true);
    if (!timed(manifest, "scan",
               sort_inputs(options, merge->set, error) && scan_inputs(merge, error)) ||
        !append_check_same_rules(merge, manifest, error) ||
        !timed(manifest, "layout", layout_output(merge, error)) ||
        !append_check_new_rules(&merge->plan, manifest, error))
        return false;

    size_t common_timings = manifest->timings.count;
    for (uint32_t part = 0; part < lock->files.count; part++) {
        if (lock->has_parts)
            manifest_forget_part(manifest, common_timings);
        if (!write_part(merge, lock, part, manifest, error))
            return false;
        summary_add_part(summary, &merge->plan, manifest->output.size);
    }
    summary_notices(merge);
    summary_unsummarised(manifest);
    return options->dry_run || publish_output(lock, options, error);
}

static void merge_free(struct merge *merge)
{
    row_job_free(&merge->row_job);
    keys_free(&merge->keys);
    plan_free(&merge->plan);
    catalog_free(&merge->catalog);
    rule_set_free(&merge->rules);
    free(merge->input_entries.at);
    free(merge->blocks.at);
    buffer_free(&merge->damage);
    buffer_free(&merge->block_store);
    buffer_free(&merge->queue);
}

/* Otherwise -a would give new, matching checksums to whatever has become of the earlier rows. */
static bool check_earlier_output(const struct options *options, const char *output,
                                 struct error *error)
{
    if (!options_verify(options) || !manifest_exists(output))
        return true;
    struct manifest manifest = {0};
    bool ok = manifest_load(output, &manifest, error) &&
              verify_file(output, output, &manifest, resources_of(options), error);
    manifest_free(&manifest);
    return ok || fail(error, "%s; to add to it as it is, delete its manifest", error->text);
}

/* With --skip-damaged, a merge that meets a damaged input starts again without it. */
static bool merge_set(const struct options *options, struct input_set *set,
                      struct output_lock *lock, struct manifest *manifest, struct error *error)
{
    double start = clock_seconds();
    if (set->refusal)
        return fail(error, "%s", set->refusal);
    if (options->append && !(check_earlier_output(options, set->output, error) &&
                             append_with_earlier_output(set, manifest, error)))
        return false;
    if (manifest->has_statistics && options->no_verify) {
        log_notice("%s loses its statistics, since --no-verify keeps them from being taken again",
                   set->output);
        manifest->has_statistics = false;
    }
    if (options->command == COMMAND_KEYS) { /* all is copied as it is */
        strings_free(&set->earlier_stacks);
        id_table_free(&set->earlier_singles);
        set->earlier_singles = (struct id_table){0};
    }
    for (;;) {
        struct merge merge = {options, resources_of(options), .set = set};
        struct summary summary = {0};
        bool ok = run_stages(&merge, lock, manifest, &summary, error);
        bool again = !ok && append_without_damaged(&merge, error);
        if (ok && options->dry_run)
            summary_plan(&merge, &summary);
        else if (ok && !options->quiet)
            summary_merged(&merge, lock, &summary, manifest->is_verified, clock_seconds() - start);
        summary_free(&summary);
        merge_free(&merge);
        if (!again)
            return ok;
    }
}

static bool verify_output(const struct options *options, const char *output,
                          struct manifest *manifest, struct error *error)
{
    if (!manifest_load(output, manifest, error) ||
        !verify_file(output, output, manifest, resources_of(options), error))
        return false;
    summary_verified(output, manifest, options->quiet);
    return true;
}

/* The same command has published this output, but did not see the merge to its end. */
static bool resume(const struct options *options, const struct input_set *set,
                   const struct output_lock *lock, struct manifest *manifest, struct error *error)
{
    log_notice("this command has written %s, but did not finish; doing that now", set->output);
    vec_each (file, &lock->files) {
        manifest_free(manifest);
        if (!verify_output(options, file->output, manifest, error))
            return false;
    }
    struct id_table checked_sets = {0};
    bool ok = info_check_part_set(vec_last(&lock->files)->output, manifest, &checked_sets, error);
    id_table_free(&checked_sets);
    return ok && append_check_none_new(set, manifest, error);
}

static bool run_set(const struct options *options, struct input_set *set, struct error *error)
{
    if (set->refusal && !output_lock_is_pending(options, set->output))
        return fail(error, "%s", set->refusal);
    struct output_lock lock;
    struct manifest manifest = {0};
    bool ok = output_lock_take(&lock, options, set->output, error);
    if (ok && lock.is_published) {
        ok = resume(options, set, &lock, &manifest, error);
    } else if (ok) {
        ok = merge_set(options, set, &lock, &manifest, error);
    }
    ok = ok && (!lock.is_published || publish_finish(&lock, &manifest, error));
    output_lock_release(&lock);
    manifest_free(&manifest);
    return ok;
}

bool run_merges(const struct options *options)
{
    struct error error;
    set_list sets = {0};
    /* The inputs may be gone because a killed merge had begun to remove them. */
    if (!find_sets(options, &sets, &error))
        vec_append(&sets, (struct input_set){.output = find_output(options),
                                             .refusal = xstrdup(error.text)});
    bool all_ok = true;
    vec_each (set, &sets) {
        if (!run_set(options, set, &error)) {
            log_error("%s", error.text);
            all_ok = false;
        }
    }
    sets_free(&sets);
    return all_ok;
}

static bool describe_file(const struct options *options, const char *path, struct error *error)
{
    struct resources resources = resources_of(options);
    if (!info_describe(path, resources.threads, error))
        return false;
    info_from_manifest(path, !options->stats);
    if (!options->stats)
        return true;
    struct manifest present = {0};
    bool ok = info_list_datasets(path, &present, error) &&
              verify_and_summarise(path, path, &present, resources, error);
    if (ok)
        info_tables_statistics(&present);
    manifest_free(&present);
    return ok;
}

static bool run_on_file(const struct options *options, const char *path,
                        struct id_table *checked_sets, struct error *error)
{
    unsigned threads = resources_of(options).threads;
    if (options->command == COMMAND_INFO)
        return describe_file(options, path, error);
    struct manifest manifest = {0};
    set_list sets = {0};
    bool ok;
    if (options->command == COMMAND_KEYS) {
        struct input file;
        vec_append(&sets, (struct input_set){.output = xstrdup(path)});
        ok = comm_all_ok(input_from_path(&file, path, path, error), error) &&
             run_set(options, sets.at, error);
    } else {
        ok = verify_output(options, path, &manifest, error) &&
             info_check_order(path, &manifest, threads, options->quiet, error) &&
             info_check_part_set(path, &manifest, checked_sets, error);
    }
    sets_free(&sets);
    manifest_free(&manifest);
    return ok;
}

bool run_on_files(const struct options *options)
{
    struct id_table checked_sets = {0};
    bool all_ok = true;
    vec_each (path, &options->inputs) {
        struct error error;
        if (!run_on_file(options, *path, &checked_sets, &error)) {
            log_error("%s", error.text);
            all_ok = false;
        }
    }
    id_table_free(&checked_sets);
    return all_ok;
}
