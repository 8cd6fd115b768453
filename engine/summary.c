#include "summary.h"

#include <inttypes.h>
#include <string.h>

#include "table.h"
#include "util/arith.h"
#include "util/log.h"
#include "util/records.h"
#include "util/text.h"

/* The arrays of a group that have one length are one table, whose rows count once. */
static bool starts_table(const struct object_layout *object, struct id_table *tables)
{
    if (object->action != ACTION_PLACE || object->info->fields.is_derived ||
        !(rule_kind_places(object->rule_kind) || object->info->fields.is_moved))
        return false;
    const uint64_t key[] = {object->entry->parent, object->dims[0]};
    size_t known = tables->keys.count;
    return id_table_add(tables, key, sizeof key) == known;
}

void summary_add_shapes(struct summary *summary, const struct layout *layout)
{
    size_t position = 0;
    summary->parts++;
    AUTO(id_table_free) struct id_table tables = {0};
    for_each_object (object, layout) {
        if (starts_table(object, &tables))
            summary->rows += object->dims[0];
        for (int axis = 0; object->action >= ACTION_VALUE && axis < object->rank; axis++) {
            if (position == summary->axes.count)
                vec_append(&summary->axes, (struct axis_lengths){.least = UINT64_MAX});
            struct axis_lengths *lengths = &summary->axes.at[position++];
            lengths->least = min_u64(lengths->least, object->dims[axis]);
            lengths->most = max_u64(lengths->most, object->dims[axis]);
        }
    }
}

void summary_free(struct summary *summary)
{
    free(summary->axes.at);
}

void summary_notices(const struct input_set *set, const struct notices *notices,
                     const struct manifest *manifest, bool shows_all)
{
    vec_each (input, &set->skipped)
        log_notice("skipped %s", input->damage);
    notices_log(notices, shows_all);

    size_t count = 0;
    vec_each (dataset, &manifest->datasets) {
        if (manifest->has_statistics && dataset->checksum_of == CHECKSUM_STORED &&
            count++ < MAX_NOTICES)
            log_notice("%s has no statistics, since its chunks cannot be decoded", dataset->path);
    }
    if (count > MAX_NOTICES)
        log_notice("%zu more datasets have none, for the same reason", count - MAX_NOTICES);
}

/* "(333 to 334, 2)" where the parts differ. It moves `position` on past the object's axes. */
static char *shapes_text(const struct object_layout *object, const struct summary *summary,
                         size_t *position)
{
    if (object->rank <= 0)
        return shape_text(object->rank, object->dims);
    struct buffer text = {0};
    for (int axis = 0; axis < object->rank; axis++) {
        struct axis_lengths lengths = summary->axes.at[(*position)++];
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

void summary_plan(const struct summary *summary, const struct layout *layout)
{
    AUTO_FREE char *parts = text_format(", into %" PRIu64 " parts, each with", summary->parts);
    const struct input_set *set = layout->set;
    log_result("%s: would merge %s, %s, from %s to %s%s", set->output,
               label_count(set->inputs.count, "file").text, label_bytes(inputs_bytes(set)).text,
               set->inputs.at->label, vec_last(&set->inputs)->label,
               summary->parts > 1 ? parts : "");
    static const struct table_column columns[] = {{0}, {.width = 8}, {0}};
    AUTO_STRINGS strings cells = {0};
    size_t position = 0;
    for_each_object (object, layout) {
        vec_append(&cells, xstrdup(object->entry->label));
        vec_append(&cells, object_rule_text(object));
        if (object->action < ACTION_VALUE) {
            vec_append(&cells, xstrdup(""));
            continue;
        }
        AUTO_H5 hid_t type = type_decode(object->type);
        AUTO_FREE char *type_name = type_text(type);
        AUTO_FREE char *shape = shapes_text(object, summary, &position);
        vec_append(&cells, text_format("%s %s%s", shape, type_name,
                                       object->chunk_source ? ", chunks copied" : ""));
    }
    table_print(columns, COUNT_OF(columns), &cells);
}

/* The plugin adds them up, so only the first counts the inputs. */
static void write_output_records(const struct input_set *set, const struct output_lock *lock)
{
    for (size_t part = 0; part < lock->files.count; part++) {
        records_write_output(lock->files.at[part].output, part ? 0 : inputs_bytes(set),
                             lock->files.at[part].size, part ? 0 : set->skipped.count,
                             set->is_partial);
    }
}

void summary_merged(const struct summary *summary, const struct options *options,
                    const struct input_set *set, const struct output_lock *lock, double seconds)
{
    if (options->quiet)
        return;
    uint64_t size = 0;
    vec_each (file, &lock->files)
        size += file->size;
    AUTO_FREE char *last = text_format(" to %s", vec_last(&lock->files)->output);
    AUTO_FREE char *skipped = text_format(" (%zu skipped)", set->skipped.count);
    uint64_t gpu_ranks = max_u64(summary->gpu_ranks, summary->box_gpu_ranks);
    AUTO_FREE char *gpus = text_format(", %s on GPUs in %s", summary->gpu_ranks ? "keys" : "boxes",
                                       label_count(gpu_ranks, "rank").text);
    AUTO_FREE char *quoted = text_quote(lock->files.at->output);
    AUTO_FREE char *undoing = text_format("; undo it with: h5concat split %s", quoted);
    log_result("h5concat: wrote %s%s: %s%s, %s, %s in, %s out, %.2f s%s%s%s",
               lock->files.at->output, lock->files.count > 1 ? last : "",
               label_count(set->inputs.count, "file").text, set->skipped.count ? skipped : "",
               label_count(summary->rows, "row").text, label_bytes(inputs_bytes(set)).text,
               label_bytes(size).text, seconds, summary->is_verified ? ", verified" : "",
               gpu_ranks ? gpus : "",
               options->reversible && !options->are_for_checkpoints ? undoing : "");
    if (options->job_folder)
        write_output_records(set, lock);
}
