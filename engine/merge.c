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
    unsigned threads = options->threads ? (unsigned)options->threads : team_cores();
    uint64_t mib = options->buffer_mib
                       ? (uint64_t)options->buffer_mib
                       : max_u64(DEFAULT_BUFFER_MIB, (uint64_t)threads * BUFFER_MIB_PER_THREAD);
    threads = (unsigned)min_u64(threads, THREADS_BESIDE_BUFFER + mib / LEAST_MIB_PER_THREAD);
    return (struct resources){threads, mib * MIB / ROUNDS_PER_BUFFER};
}

/* In a job, the buffer is wiped afterwards. */
static bool verifies(const struct options *options)
{
    return options->verify || options->remove_inputs || options->stats ||
           (!options->no_verify && (options->job_folder || getenv("SLURM_JOB_ID")));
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

static bool verify_draft(const struct merge *merge, const struct claimed_file *file,
                         struct manifest *manifest, struct error *error)
{
    bool quiet = merge->options->quiet;
    if (!manifest->has_statistics)
        return verify_file(file->draft, file->output, manifest, merge->resources, quiet, error);
    return verify_and_summarise(file->draft, file->output, manifest, merge->resources, quiet,
                                error);
}

/* Leaves a draft of one part, and of its manifest. A merge without --parts has one part. */
static bool write_part(struct merge *merge, const struct claim *claim, uint32_t part,
                       struct manifest *manifest, struct error *error)
{
    const struct options *options = merge->options;
    const struct claimed_file *file = &claim->files.at[part];
    layout_part(merge, part);
    if (!timed(manifest, "move",
               move_values(merge, options->dry_run ? NULL : file->draft,
                           manifest->is_verified || options->skip_damaged, error)))
        return false;
    if (options->dry_run)
        return true;

    if (team_leads())
        manifest_describe(manifest, &merge->plan, team_topology());
    if (options->command == COMMAND_KEYS && !amend_keep_rules(file->output, manifest, error))
        return false;
    if (manifest->is_verified || options->job_folder)
        manifest_share(manifest);
    return (!manifest->is_verified ||
            timed(manifest, "verify", verify_draft(merge, file, manifest, error))) &&
           publish_prepare(claim, part, options, manifest, error);
}

/* Leaves in `manifest` that of the last part. */
static bool run_stages(struct merge *merge, struct claim *claim, struct manifest *manifest,
                       struct report *report, struct error *error)
{
    const struct options *options = merge->options;
    manifest->timings.count = 0;
    manifest->has_statistics |= options->stats;
    manifest->is_verified = verifies(options) || manifest->has_statistics;
    timed(manifest, NULL, true);
    if (!timed(manifest, "scan",
               sort_inputs(options, merge->set, error) && scan_inputs(merge, error)) ||
        !amend_check_same_rules(merge, manifest, error) ||
        !timed(manifest, "layout", layout_output(merge, error)) ||
        !amend_check_new_rules(&merge->plan, manifest, error))
        return false;

    size_t common_timings = manifest->timings.count;
    for (uint32_t part = 0; part < claim->files.count; part++) {
        if (claim->has_parts)
            manifest_forget_part(manifest, common_timings);
        if (!write_part(merge, claim, part, manifest, error))
            return false;
        report_add_part(report, &merge->plan, manifest->output_size);
    }
    report_notices(merge);
    report_unsummarised(manifest);
    return options->dry_run || publish_output(claim, options, error);
}

static void merge_free(struct merge *merge)
{
    reshaper_free(&merge->reshaper);
    keys_free(&merge->keys);
    plan_free(&merge->plan);
    catalog_free(&merge->catalog);
    rule_book_free(&merge->rules);
    free(merge->holdings.at);
    free(merge->blocks.at);
    buffer_free(&merge->damage);
    buffer_free(&merge->block_store);
    buffer_free(&merge->queue);
}

/* Otherwise -a would give new, matching checksums to whatever has become of the earlier rows. */
static bool check_earlier_output(const struct options *options, const char *output,
                                 struct error *error)
{
    if (!verifies(options) || !manifest_exists(output))
        return true;
    struct manifest manifest = {0};
    bool ok = manifest_load(output, &manifest, error) &&
              verify_file(output, output, &manifest, resources_of(options), options->quiet, error);
    manifest_free(&manifest);
    return ok || fail(error, "%s; to add to it as it is, delete its manifest", error->text);
}

/* With --skip-damaged, a merge that meets a damaged input starts again without it. */
static bool merge_set(const struct options *options, struct input_set *set, struct claim *claim,
                      struct manifest *manifest, struct error *error)
{
    double start = clock_seconds();
    if (set->refusal)
        return fail(error, "%s", set->refusal);
    if (options->append && !(check_earlier_output(options, set->output, error) &&
                             amend_with_earlier_output(set, manifest, error)))
        return false;
    if (manifest->has_statistics && options->no_verify) {
        log_notice("%s loses its statistics, since --no-verify keeps them from being taken again",
                   set->output);
        manifest->has_statistics = false;
    }
    if (options->command == COMMAND_KEYS) { /* all is copied as it is */
        strings_free(&set->earlier_stacks);
        intern_free(&set->earlier_singles);
        set->earlier_singles = (struct intern){0};
    }
    for (;;) {
        struct merge merge = {options, resources_of(options), .set = set};
        struct report report = {0};
        bool ok = run_stages(&merge, claim, manifest, &report, error);
        bool again = !ok && amend_without_damaged(&merge, error);
        if (ok && options->dry_run)
            report_plan(&merge, &report);
        else if (ok && !options->quiet)
            report_merged(&merge, claim, &report, manifest->is_verified, clock_seconds() - start);
        report_free(&report);
        merge_free(&merge);
        if (!again)
            return ok;
    }
}

static bool verify_output(const struct options *options, const char *output,
                          struct manifest *manifest, struct error *error)
{
    if (!manifest_load(output, manifest, error) ||
        !verify_file(output, output, manifest, resources_of(options), options->quiet, error))
        return false;
    report_verified(output, manifest, options->quiet);
    return true;
}

/* The same command has published this output, but did not see the merge to its end. */
static bool resume(const struct options *options, const struct input_set *set,
                   const struct claim *claim, struct manifest *manifest, struct error *error)
{
    log_notice("this command has written %s, but did not finish; doing that now", set->output);
    vec_each (file, &claim->files) {
        manifest_free(manifest);
        if (!verify_output(options, file->output, manifest, error))
            return false;
    }
    struct intern checked_sets = {0};
    bool ok = info_check_siblings(vec_last(&claim->files)->output, manifest, &checked_sets, error);
    intern_free(&checked_sets);
    return ok && amend_check_none_new(set, manifest, error);
}

static bool run_set(const struct options *options, struct input_set *set, struct error *error)
{
    if (set->refusal && !claim_is_pending(options, set->output))
        return fail(error, "%s", set->refusal);
    struct claim claim;
    struct manifest manifest = {0};
    bool ok = claim_take(&claim, options, set->output, error);
    if (ok && claim.is_published) {
        ok = resume(options, set, &claim, &manifest, error);
    } else if (ok) {
        ok = merge_set(options, set, &claim, &manifest, error);
    }
    ok = ok && (!claim.is_published || publish_finish(&claim, &manifest, error));
    claim_release(&claim);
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
              verify_and_summarise(path, path, &present, resources, options->quiet, error);
    if (ok)
        listing_of_statistics(&present);
    manifest_free(&present);
    return ok;
}

static bool run_on_file(const struct options *options, const char *path,
                        struct intern *checked_sets, struct error *error)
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
        ok = team_agree(source_look_at(&file, path, path, error), error) &&
             run_set(options, sets.at, error);
    } else {
        ok = verify_output(options, path, &manifest, error) &&
             info_check_order(path, &manifest, threads, options->quiet, error) &&
             info_check_siblings(path, &manifest, checked_sets, error);
    }
    sets_free(&sets);
    manifest_free(&manifest);
    return ok;
}

bool run_on_files(const struct options *options)
{
    struct intern checked_sets = {0};
    bool all_ok = true;
    vec_each (path, &options->inputs) {
        struct error error;
        if (!run_on_file(options, *path, &checked_sets, &error)) {
            log_error("%s", error.text);
            all_ok = false;
        }
    }
    intern_free(&checked_sets);
    return all_ok;
}
