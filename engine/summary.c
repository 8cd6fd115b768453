#include "summary.h"

#include <inttypes.h>
#include <string.h>

#include "table.h"
#include "util/arith.h"
#include "util/log.h"
#include "util/records.h"
#include "util/text.h"

enum {
    MAX_NOTICES = 12
};

void summary_add_part(struct summary *summary, const struct plan *plan, uint64_t size)
{
    size_t place = 0;
    vec_append(&summary->sizes, size);
    for_each_object (object, plan) {
        if (object_is_array(object) && !object->info->fields.is_derived)
            summary->rows += object->dims[0];
        for (int axis = 0; object->action >= ACTION_VALUE && axis < object->rank; axis++) {
            if (place == summary->axes.count)
                vec_append(&summary->axes, (struct axis_lengths){UINT64_MAX, 0});
            struct axis_lengths *lengths = &summary->axes.at[place++];
            lengths->least = min_u64(lengths->least, object->dims[axis]);
            lengths->most = max_u64(lengths->most, object->dims[axis]);
        }
    }
}

void summary_free(struct summary *summary)
{
    free(summary->sizes.at);
    free(summary->axes.at);
}

void summary_notices(const struct merge *merge)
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
    vec_each (warning, &merge->plan.warnings)
        log_notice("%s", *warning);
}

/* "(333 to 334, 2)" where the parts differ. It moves `place` on past the target's axes. */
static char *shapes_text(const struct output_object *object, const struct summary *summary,
                         size_t *place)
{
    if (object->rank <= 0)
        return shape_text(object->rank, object->dims);
    struct buffer text = {0};
    for (int axis = 0; axis < object->rank; axis++) {
        struct axis_lengths lengths = summary->axes.at[(*place)++];
        AUTO_FREE char *length =
            lengths.least == lengths.most
                ? text_format("%" PRIu64, lengths.most)
                : text_format("%" PRIu64 " to %" PRIu64, lengths.least, lengths.most);
        buffer_append_text(&text, axis ? ", " : "(");
        buffer_append_text(&text, length);
    }
    buffer_append_text(&text, ")");
    return buffer_take_text(&text);
}

void summary_plan(const struct merge *merge, const struct summary *summary)
{
    AUTO_FREE char *parts = text_format(", into %zu parts, each with", summary->sizes.count);
    const struct input_set *set = merge->set;
    log_result("%s: would merge %s, %s, from %s to %s%s", set->output,
               label_count(set->inputs.count, "file").text, label_bytes(inputs_bytes(set)).text,
               set->inputs.at->label, vec_last(&set->inputs)->label,
               summary->sizes.count > 1 ? parts : "");
    static const struct table_column columns[] = {{0}, {.width = 8}, {0}};
    AUTO_STRINGS strings cells = {0};
    size_t place = 0;
    for_each_object (object, &merge->plan) {
        vec_append(&cells, xstrdup(object->entry->label));
        vec_append(&cells, object_rule_text(object));
        if (object->action < ACTION_VALUE) {
            vec_append(&cells, xstrdup(""));
            continue;
        }
        AUTO_H5 hid_t type = type_decode(object->type);
        AUTO_FREE char *type_name = type_text(type);
        AUTO_FREE char *shape = shapes_text(object, summary, &place);
        vec_append(&cells, text_format("%s %s%s", shape, type_name,
                                       object->chunk_source ? ", chunks copied" : ""));
    }
    table_print(columns, COUNT_OF(columns), &cells);
}

void summary_unsummarised(const struct manifest *manifest)
{
    size_t count = 0;
    vec_each (dataset, &manifest->datasets) {
        if (manifest->has_statistics && dataset->checksum_of == CHECKSUM_STORED &&
            count++ < MAX_NOTICES)
            log_notice("%s has no statistics, since its chunks cannot be decoded", dataset->path);
    }
    if (count > MAX_NOTICES)
        log_notice("%zu more datasets have none, for the same reason", count - MAX_NOTICES);
}

/* The plugin adds them up, so only the first counts the inputs. */
static void write_output_records(const struct input_set *set, const struct output_lock *lock,
                                 const struct summary *summary)
{
    for (size_t part = 0; part < lock->files.count; part++) {
        records_write_output(lock->files.at[part].output, part ? 0 : inputs_bytes(set),
                             summary->sizes.at[part], part ? 0 : set->skipped.count);
    }
}

void summary_merged(const struct merge *merge, const struct output_lock *lock,
                    const struct summary *summary, bool is_verified, double seconds)
{
    const struct input_set *set = merge->set;
    uint64_t size = 0;
    vec_each (own, &summary->sizes)
        size += *own;
    AUTO_FREE char *last = text_format(" to %s", vec_last(&lock->files)->output);
    AUTO_FREE char *skipped = text_format(" (%zu skipped)", set->skipped.count);
    AUTO_FREE char *gpus =
        text_format(", keys on GPUs in %s", label_count(merge->gpu_ranks, "rank").text);
    log_result("h5concat: wrote %s%s: %s%s, %s, %s in, %s out, %.2f s%s%s", lock->files.at->output,
               lock->files.count > 1 ? last : "", label_count(set->inputs.count, "file").text,
               set->skipped.count ? skipped : "", label_count(summary->rows, "row").text,
               label_bytes(inputs_bytes(set)).text, label_bytes(size).text, seconds,
               is_verified ? ", verified" : "", merge->gpu_ranks ? gpus : "");
    if (merge->options->job_folder)
        write_output_records(set, lock, summary);
}

void summary_verified(const char *output, const struct manifest *manifest, bool quiet)
{
    size_t unsummed = 0;
    vec_each (dataset, &manifest->datasets) {
        if (dataset->checksum_of == CHECKSUM_NONE && unsummed++ < MAX_NOTICES)
            log_notice("%s: %s has no checksum, since its chunks were copied without --verify; it "
                       "has the right shape, and can be read",
                       output, dataset->path);
    }
    AUTO_FREE char *exception = text_format(", of which %zu without a checksum", unsummed);
    if (!quiet)
        log_result("h5concat: %s matches its manifest: %s%s", output,
                   label_count(manifest->datasets.count, "dataset").text,
                   unsummed ? exception : "");
}
