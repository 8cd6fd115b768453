/* run_stages is the whole merge. docs/architecture.md follows an example through it. */
#include "merge.h"

#include "append.h"
#include "boxes/box_datasets.h"
#include "boxes/boxes.h"
#include "comm/comm.h"
#include "conventions/conventions.h"
#include "doubts/doubts.h"
#include "keys/key_datasets.h"
#include "keys/keys.h"
#include "origins/origins_build.h"
#include "plan/loss_check.h"
#include "plan/plan_build.h"
#include "publish/manifest_build.h"
#include "publish/publish.h"
#include "publish/removal.h"
#include "publish/split_statistics.h"
#include "read/header_cache.h"
#include "resume.h"
#include "rows/rows.h"
#include "rows/unique.h"
#include "scan/damaged.h"
#include "scan/input_order.h"
#include "scan/job_outputs.h"
#include "scan/repeats.h"
#include "summary.h"
#include "undo/undo.h"
#include "util/log.h"
#include "util/records.h"
#include "verify/annex_verify.h"
#include "verify/manifest_json.h"
#include "verify/verify.h"

enum {
    MAX_SCANS = 3
};

/* What outlasts one run of the stages, of which --skip-damaged may need several. */
struct merge {
    const struct merge_request *request;
    struct options options; /* the request's, and what an earlier output adds to them */
    double start;
    struct output_lock lock;
    struct manifest earlier;  /* of an output that is updated in place; otherwise empty */
    struct manifest manifest; /* of the part that was written last */
    struct buffer damage;     /* the damaged inputs that this rank has found */
    struct notices notices;   /* of the latest run */
    bool is_laid_out;         /* in that run, so that a failure is no refusal */
};

/* The seconds since `*since`, which becomes now. */
static struct timing lap(const char *stage, double *since)
{
    double before = *since;
    *since = clock_seconds();
    return (struct timing){.stage = stage, .seconds = *since - before};
}

static bool takes_statistics(const struct merge *merge)
{
    return merge->request->options->stats || merge->earlier.has_statistics;
}

static bool verifies(const struct merge *merge)
{
    return options_verify(merge->request->options) || takes_statistics(merge);
}

/* Replaces merge->manifest by that of the part that was just written. */
static void describe_part(struct merge *merge, const struct layout *layout,
                          const struct write_result *written, const struct undo_job *undo)
{
    const struct merge_request *request = merge->request;
    struct manifest *manifest = &merge->manifest;
    manifest_free(manifest);
    if (comm_is_root()) {
        manifest_build(manifest, &merge->earlier, request->options, layout, written);
        undo_describe(undo, manifest);
        if (request->carry_over)
            request->carry_over(manifest, &merge->earlier);
    }
    manifest->is_verified = verifies(merge);
    manifest->has_statistics = takes_statistics(merge);
    if (manifest->is_verified || request->options->job_folder)
        manifest_bcast(manifest);
    if (manifest->is_verified && !manifest->has_statistics)
        manifest_note_copies(manifest, layout, written);
}

static bool verify_part(const struct locked_file *file, struct manifest *manifest,
                        struct resources resources, struct error *error)
{
    if (!verify_origins(file->temp_file, file->output, manifest, error))
        return false;
    if (!verify_undo(file->unfinished_undo, file->output, manifest, error))
        return false;
    if (manifest->has_statistics)
        return verify_and_summarise(file->temp_file, file->output, manifest, resources, error);
    return verify_file(file->temp_file, file->output, manifest, resources, NULL, error);
}

/* The catalog's hook, for the datasets of both joins. */
static bool add_joined(const void *context, const struct input *input, struct catalog *catalog,
                       input_entry_list *entries, size_t first, struct error *error)
{
    const struct box_job *boxes = context;
    return key_datasets_add(&boxes->options->keys, input, catalog, entries, first, error) &&
           box_datasets_add(&boxes->options->rows.boxes, &boxes->corners, input, catalog, entries,
                            first, error);
}

/* The scan goes by the order, which may depend on what it finds. So it may have to be repeated. */
static bool scan_in_order(struct merge *merge, struct scan_result *scan, struct catalog_hook hook,
                          struct error *error)
{
    const struct options *options = &merge->options;
    struct input_set *set = merge->request->set;
    bool is_reordered = false;
    if (!input_order_sort(options, set, NULL, &is_reordered, error))
        return false;
    for (int round = 0; round < MAX_SCANS; round++) {
        notices_free(&merge->notices);
        merge->notices = notices_copy(&set->notices);
        scan_result_free(scan);
        inputs_share_out(set, comm_topology());
        if (!scan_inputs(scan, set, options, hook, &merge->damage, error))
            return false;
        is_reordered = false;
        if (!conventions_apply(scan, set, options, &merge->notices, &is_reordered, error))
            return false;
        if (!is_reordered)
            return true;
    }
    return fail(
        error,
        "%s: the order of the inputs depends on which is first; write them with the same units",
        set->output);
}

/* Under -a only some chunks may be copied, so an undo needs the sum of the values. */
static bool decodes_copies(const struct merge *merge)
{
    const struct options *options = &merge->options;
    return verifies(merge) || options->skip_damaged ||
           (options->reversible && options_update_in_place(options));
}

static bool run_stages(struct merge *merge, struct error *error)
{
    const struct options *options = &merge->options;
    const struct resources resources = resources_of(options);
    struct input_set *set = merge->request->set;
    struct manifest *manifest = &merge->manifest;
    struct notices *notices = &merge->notices;
    double since = clock_seconds();

    merge->is_laid_out = false;
    if (options->rows.scratch &&
        !comm_all_ok(spill_store_check_folder(options->rows.scratch, error), error))
        return false;

    /* 1. Scan: what is in the inputs, and which rules apply? */
    AUTO(boxes_free) struct box_job boxes = {0};
    if (!boxes_open(&boxes, options, error))
        return false;
    AUTO(scan_result_free) struct scan_result scan = {0};
    if (!scan_in_order(merge, &scan, (struct catalog_hook){.add = add_joined, .context = &boxes},
                       error))
        return false;
    if (!repeats_check(&scan, options, notices, error))
        return false;
    if (options->append && !append_check_same_rules(&scan, &options->keys, &merge->earlier, error))
        return false;
    const struct timing scan_time = lap("scan", &since);

    /* 2. Plan: by which rule, and in which type, does each object go into the output? */
    AUTO(plan_free) struct plan plan = {0};
    if (!comm_all_ok(plan_build(&plan, &scan, options, notices, error), error))
        return false;
    bool is_planned = keys_plan(&plan, &options->keys, error) &&
                      box_datasets_plan(&plan, options, &merge->earlier, error) &&
                      loss_check_datasets(&plan, options, error);
    if (!comm_all_ok(is_planned, error))
        return false;
    if (!append_check_new_rules(&plan, &merge->earlier, error))
        return false;

    /* 3. Layout: where does each value go, and which rank writes it? */
    if (!unique_shorten(&plan, options, &scan.input_entries, error))
        return false;
    AUTO(keys_free) struct keys keys = {0};
    if (!keys_open(&keys, &plan, &options->keys, resources, error))
        return false;
    AUTO(layout_free) struct layout layout = {0};
    if (!layout_place(&layout, &plan, keys.input_entries, options, error))
        return false;
    layout_merge_values(&layout, keys.input_entries);
    if (!doubts_find(&layout, keys.input_entries, options, error))
        return false;
    if (!comm_all_ok(notices_check(notices, options->strict, error), error))
        return false;
    AUTO(rows_free) struct row_job rows = {0};
    if (!rows_open(&rows, &layout, options, keys_value_source(&keys), error))
        return false;
    if (!boxes_build(&boxes, &rows, error) || !rows_count(&rows, options, error) ||
        !boxes_search(&boxes, &rows, error))
        return false;
    rows_shape(&rows, options);
    layout_schedule(&layout);
    if (!rows_size_buckets(&rows, error))
        return false;
    AUTO(undo_free) struct undo_job undo = {0};
    if (options->reversible && !undo_open(&undo, &layout, &merge->earlier, error))
        return false;
    const struct timing layout_time = lap("layout", &since);

    merge->is_laid_out = true;

    /* 4. Move: write each part to a temp file, and read it back. Without --parts there is one. */
    AUTO(summary_free) struct summary summary = {.is_verified = verifies(merge)};
    AUTO(manifest_list_free) manifest_list waiting = {0};
    for (uint32_t part = 0; part < merge->lock.files.count; part++) {
        const struct locked_file *file = &merge->lock.files.at[part];
        AUTO(embedded_annex_free) struct embedded_annex origins = {0};
        const struct move_request move = {
            .path = options->dry_run ? NULL : file->temp_file,
            .decodes_copies = decodes_copies(merge),
            .sums_blocks = options->reversible,
            .origins = &origins,
            .computed = keys_value_source(&keys),
            .more_tasks = {rows_begin_part(&rows, part), boxes_begin_part(&boxes, &rows, part)}};
        origins_build(&origins, &layout, &rows.row_map, &merge->earlier);
        AUTO(write_result_free) struct write_result written = {0};
        if (!move_values(&written, &layout, &move, error))
            return false;
        summary_add_shapes(&summary, &layout);
        if (options->dry_run)
            continue;

        if (options->reversible &&
            !undo_write(&undo, &written, file->unfinished_undo, file->temp_file, error))
            return false;
        describe_part(merge, &layout, &written, &undo);
        vec_append(&manifest->timings, scan_time);
        vec_append(&manifest->timings, layout_time);
        vec_append(&manifest->timings, lap("move", &since));
        if (manifest->is_verified) {
            if (!verify_part(file, manifest, resources, error))
                return false;
            vec_append(&manifest->timings, lap("verify", &since));
        }
        const struct division *division = &options->rows.division;
        bool is_prepared =
            division->splits.count && manifest->has_statistics
                ? split_statistics_prepare(&merge->lock, division, part, manifest, &waiting, error)
                : publish_prepare(&merge->lock, part, manifest, error);
        if (!is_prepared)
            return false;
    }
    if (options->rows.boxes.points.count)
        summary.box_gpu_ranks = join_device_report(&boxes.device, "boxes");
    if (options->keys.text)
        summary.gpu_ranks = join_device_report(&keys.join.events.device, "keys");
    /* Whatever the rules have done to a checkpoint, a restore undoes it. */
    summary_notices(set, options->are_for_checkpoints ? &set->notices : notices, manifest,
                    options->dry_run);
    if (options->dry_run) {
        summary_plan(&summary, &layout);
        return true;
    }

    /* 5. Publish: give all parts their names, or none. */
    if (!publish_output(&merge->lock, manifest, error))
        return false;
    summary_merged(&summary, options, set, &merge->lock, clock_seconds() - merge->start);
    return true;
}

static bool fall_back(struct merge *merge, const struct error *error)
{
    const char *const *rule = &merge->request->fallback_rule;
    if (!*rule || merge->is_laid_out || merge->options.rules.count || error->code != ERROR_OTHER)
        return false;
    merge->options.rules = (word_list){.at = (const char **)rule, .count = 1};
    return true;
}

static bool write_output(struct merge *merge, struct error *error)
{
    const struct merge_request *request = merge->request;
    if (request->set->refusal)
        return fail(error, "%s", request->set->refusal);
    if (request->open_earlier &&
        !request->open_earlier(request->options, request->set, &merge->earlier, error))
        return false;
    merge->options.reversible |= merge->earlier.undo.version && !request->options->no_reversible;
    while (!run_stages(merge, error)) {
        if (!damaged_set_aside(request->set, request->options, &merge->damage, error) &&
            !fall_back(merge, error))
            return false;
    }
    return true;
}

static void merge_free(struct merge *merge)
{
    manifest_free(&merge->earlier);
    manifest_free(&merge->manifest);
    buffer_free(&merge->damage);
    notices_free(&merge->notices);
    header_cache_clear();
}

static bool merge_under_lock(struct merge *merge, struct error *error)
{
    const struct options *options = merge->request->options;
    struct input_set *set = merge->request->set;
    job_outputs_choose(options, set);
    /* A set may be incomplete because a killed merge had begun to remove its inputs. */
    if (set->refusal && !set->is_published && !output_lock_is_pending(options, set->output))
        return fail(error, "%s", set->refusal);

    if (!output_lock_take(&merge->lock, options, set, error))
        return false;
    if (merge->lock.is_published) {
        if (!resume_check(options, set, &merge->lock, &merge->manifest, error))
            return false;
    } else if (!write_output(merge, error)) {
        return false;
    }
    if (!merge->lock.is_published)
        return true;
    if (merge->request->finish)
        return merge->request->finish(merge->request, &merge->lock, &merge->manifest, error);
    return removal_finish(&merge->lock, &merge->manifest, error);
}

struct merge_request merge_request_for(const struct options *options, struct input_set *set)
{
    return (struct merge_request){.options = options,
                                  .set = set,
                                  .open_earlier = options->append ? append_open : NULL,
                                  .carry_over = options->append ? append_keep_idle_rules : NULL};
}

bool merge_set(const struct merge_request *request)
{
    AUTO(merge_free)
    struct merge merge = {
        .request = request, .options = *request->options, .start = clock_seconds()};
    struct error error;
    bool ok = merge_under_lock(&merge, &error);
    if (merge.lock.output)
        output_lock_release(&merge.lock);
    if (ok)
        return true;
    bool is_late = error.code == ERROR_WRITTEN_LATE;
    notices_log_faults(&merge.notices, &error, request->options->dry_run);
    if (request->set->inputs.count)
        records_write_failure(request->set->output, is_late);
    return false;
}
