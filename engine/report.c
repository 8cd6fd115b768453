#include "report.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/number.h"
#include "base/text.h"

enum {
    MAX_NOTICES = 12,
    MAX_PATH_COLUMN = 48
};

void report_notices(const struct merge *merge)
{
    vec_each (input, &merge->set->skipped)
        log_notice("skipped %s", input->damage);
    const strings *notices = &merge->plan.notices;
    size_t shown =
        merge->options->dry_run || notices->count <= MAX_NOTICES ? notices->count : MAX_NOTICES - 1;
    for (size_t i = 0; i < shown; i++)
        log_notice("%s", notices->at[i]);
    if (shown < notices->count)
        log_notice("there are %zu more notices; --dry-run shows all", notices->count - shown);
}

static uint64_t input_bytes(const struct input_set *set)
{
    uint64_t bytes = 0;
    vec_each (input, &set->inputs)
        bytes += input->size;
    return bytes;
}

void report_plan(const struct merge *merge)
{
    const struct input_set *set = merge->set;
    log_result("%s: would merge %s, %s, from %s to %s", set->output,
               label_count(set->inputs.count, "file").text, label_bytes(input_bytes(set)).text,
               set->inputs.at->label, vec_last(&set->inputs)->label);
    size_t width = 0;
    for_each_target (target, &merge->plan)
        width = max_u64(width, min_u64(MAX_PATH_COLUMN, strlen(target->entry->label)));
    for_each_target (target, &merge->plan) {
        AUTO_FREE char *rule = target_rule_text(target);
        if (target->action < ACTION_VALUE) {
            log_result("  %-*s  %s", (int)width, target->entry->label, rule);
            continue;
        }
        AUTO_H5 hid_t type = type_decode(target->type);
        AUTO_FREE char *type_name = type_text(type);
        AUTO_FREE char *shape = shape_text(target->rank, target->dims);
        log_result("  %-*s  %-8s  %s %s%s", (int)width, target->entry->label, rule, shape,
                   type_name, target->donor ? ", chunks copied" : "");
    }
}

void report_unsummarised(const struct manifest *manifest)
{
    size_t count = 0;
    vec_each (dataset, &manifest->datasets) {
        if (dataset->checksum_of == CHECKSUM_STORED && count++ < MAX_NOTICES)
            log_notice("%s has no statistics, since its chunks cannot be decoded", dataset->path);
    }
    if (count > MAX_NOTICES)
        log_notice("%zu more datasets have none, for the same reason", count - MAX_NOTICES);
}

void report_merged(const struct merge *merge, const struct manifest *manifest, double seconds)
{
    uint64_t rows = 0;
    for_each_target (target, &merge->plan)
        rows += target_is_array(target) && !target->form->facts.is_derived ? target->dims[0] : 0;
    const struct input_set *set = merge->set;
    AUTO_FREE char *skipped = text_format(" (%zu skipped)", set->skipped.count);
    AUTO_FREE char *gpus =
        text_format(", keys on GPUs in %s", label_count(merge->gpu_ranks, "rank").text);
    log_result("h5concat: wrote %s: %s%s, %s, %s in, %s out, %.2f s%s%s", set->output,
               label_count(set->inputs.count, "file").text, set->skipped.count ? skipped : "",
               label_count(rows, "row").text, label_bytes(input_bytes(set)).text,
               label_bytes(manifest->output_size).text, seconds,
               manifest->is_verified ? ", verified" : "", merge->gpu_ranks ? gpus : "");
    AUTO_FREE char *name =
        bytes_to_hex((struct bytes){(unsigned char *)set->output, strlen(set->output)});
    if (merge->options->job_folder)
        log_result(JOB_RECEIPT "%" PRIu64 " %" PRIu64 " %zu %s", input_bytes(set),
                   manifest->output_size, set->skipped.count, name);
}

void report_verified(const char *output, const struct manifest *manifest, bool quiet)
{
    size_t unsummed = 0;
    vec_each (dataset, &manifest->datasets) {
        if (dataset->checksum_of == CHECKSUM_NONE && unsummed++ < MAX_NOTICES)
            log_notice("%s: %s has no checksum, since its chunks were copied without --verify; it "
                       "has the right "
                       "shape, and can be read",
                       output, dataset->path);
    }
    AUTO_FREE char *exception = text_format(", of which %zu without a checksum", unsummed);
    if (!quiet)
        log_result("h5concat: %s matches its manifest: %s%s", output,
                   label_count(manifest->datasets.count, "dataset").text,
                   unsummed ? exception : "");
}
