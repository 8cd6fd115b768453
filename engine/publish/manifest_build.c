#include "publish/manifest_build.h"

#include <inttypes.h>

#include "comm/comm.h"
#include "util/text.h"

static void add_input(struct manifest *manifest, struct manifest_input input)
{
    input.path = manifest_keep(manifest, input.path);
    input.node = manifest_keep(manifest, input.node);
    input.damage = manifest_keep(manifest, input.damage);
    input.array_task = manifest_keep(manifest, input.array_task);
    vec_append(&manifest->inputs, input);
}

static void add_history(struct manifest *manifest, const struct manifest *earlier)
{
    manifest->has_unfinished_removal = earlier->has_unfinished_removal;
    manifest->part = earlier->part;
    manifest->part.names = manifest_keep(manifest, earlier->part.names);
    vec_each (option, &earlier->reshaping)
        vec_append(&manifest->reshaping, manifest_keep(manifest, *option));
    vec_each (input, &earlier->inputs) {
        add_input(manifest, *input);
        vec_last(&manifest->inputs)->is_earlier = true;
        vec_last(&manifest->inputs)->was_to_be_removed |= input->is_to_be_removed;
        vec_last(&manifest->inputs)->is_to_be_removed = false;
    }
}

static void add_inputs(struct manifest *manifest, const struct scan_result *scan,
                       const struct options *options)
{
    AUTO_FREE char *array_task = options_array_task(options);
    vec_each (input, &scan->set->inputs) {
        struct manifest_input listed = manifest_input_of(input, comm_topology());
        listed.fingerprint = scan->fingerprints[input - scan->set->inputs.at];
        listed.array_task = array_task;
        if (!input->is_earlier_output)
            add_input(manifest, listed);
    }
    vec_each (input, &scan->set->skipped) {
        if (!input->is_earlier_output)
            add_input(manifest, manifest_input_of(input, comm_topology()));
    }
}

static uint64_t given_or_set(int64_t given, const char *variable)
{
    const char *text = getenv(variable);
    return given || !text ? (uint64_t)given : strtoull(text, NULL, 10);
}

static void add_provenance(struct manifest *manifest, const struct options *options)
{
    vec_append(&manifest->command, PACKAGE_NAME);
    for (size_t i = 0; i < options->word_count; i++)
        vec_append(&manifest->command, options->words[i]);
    manifest->job = (struct manifest_job){
        .id = given_or_set(options->job_id, "SLURM_JOB_ID"),
        .tasks = (uint64_t)options->job_tasks,
        .restarts = given_or_set(options->job_restarts, "SLURM_RESTART_COUNT")};
    for (uint32_t node = 0; node < comm_topology()->node_count; node++)
        vec_append(&manifest->nodes, manifest_keep(manifest, comm_topology()->node_names[node]));
}

static void add_doubt(struct manifest *manifest, const char *text)
{
    vec_each (known, &manifest->doubts) {
        if (text_equal(*known, text))
            return;
    }
    vec_append(&manifest->doubts, manifest_keep(manifest, text));
}

/* The earlier rows stay as they were merged, and so do the doubts about them. */
static void add_doubts(struct manifest *manifest, const struct manifest *earlier,
                       const struct notices *notices)
{
    vec_each (text, &earlier->doubts)
        add_doubt(manifest, *text);
    vec_each (notice, notices) {
        if (notice->kind == NOTICE_DOUBT)
            add_doubt(manifest, notice->text);
    }
}

static void add_row_options(struct manifest *manifest, const struct row_options *rows)
{
    const struct {
        const char *name;
        const word_list *values;
    } lists[] = {{"include", &rows->includes},
                 {"exclude", &rows->excludes},
                 {"rows", &rows->ranges},
                 {"where", &rows->wheres},
                 {"table", &rows->tables}};
    struct arena *texts = &manifest->arena;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        vec_each (value, lists[i].values)
            vec_append(&manifest->reshaping,
                       arena_adopt(texts, text_format("--%s=%s", lists[i].name, *value)));
    }
    if (rows->shuffle != UNSET)
        vec_append(&manifest->reshaping,
                   arena_adopt(texts, text_format("--shuffle=%" PRId64, rows->shuffle)));
    if (rows->splits)
        vec_append(&manifest->reshaping,
                   arena_adopt(texts, text_format("--split=%s", rows->splits)));
    if (rows->boxes.keeps_only_inside)
        vec_append(&manifest->reshaping, "--inside");
    if (rows->key_sort)
        vec_append(&manifest->reshaping, "--key-sort");
}

static void add_dataset(struct manifest *manifest, const struct object_layout *object,
                        struct dataset_checksum checksum)
{
    AUTO_H5 hid_t type = type_decode(object->type);
    size_t rank = object->rank > 0 ? (size_t)object->rank : 0;
    struct manifest_dataset dataset = {
        .path = manifest_keep(manifest, object->entry->path),
        .type = arena_adopt(&manifest->arena, type_text(type)),
        .rule = arena_adopt(&manifest->arena, object_rule_text(object)),
        .rank = object->rank,
        .dims = arena_copy(&manifest->arena, object->dims, rank * sizeof(hsize_t)),
        .checksum_of = object->is_undecodable ? CHECKSUM_STORED : CHECKSUM_VALUES,
        .checksum = rank ? checksum.sum : manifest_scalar_checksum(object->type, object->value)};
    if (object->is_sparse) {
        dataset.checksum_of = CHECKSUM_SPARSE;
        dataset.fill =
            bytes_of(arena_copy(&manifest->arena, object->sparse_fill.data, object->element_size),
                     object->element_size);
    }
    if (checksum.gaps || checksum_site_of(object) == SUM_NOWHERE)
        dataset.checksum_of = CHECKSUM_NONE;
    vec_append(&manifest->datasets, dataset);
}

void manifest_build(struct manifest *manifest, const struct manifest *earlier,
                    const struct options *options, const struct layout *layout,
                    const struct write_result *written)
{
    manifest->preset = manifest_keep(manifest, layout->plan->rules->preset);
    manifest->key = manifest_keep(manifest, options->keys.text);
    vec_each (rule, &layout->plan->rules->rules)
        vec_append(&manifest->rules, manifest_keep(manifest, rule->text));
    manifest->is_partial = layout->set->is_partial || earlier->is_partial;
    manifest->origins = written->origins;
    add_provenance(manifest, options);
    add_history(manifest, earlier);
    add_row_options(manifest, &options->rows);
    add_inputs(manifest, layout->plan->scan, options);
    add_doubts(manifest, earlier, layout->notices);
    AUTO_FREE uint64_t *checksums = xcalloc(layout->object_count, sizeof *checksums);
    for_each_object (object, layout) {
        if (object->action == ACTION_DROP)
            continue;
        checksums[object->id] = manifest_entry_checksum(object->entry, object->info, object->type,
                                                        object->rank, object->dims, object->value);
        if (object->info->fields.kind == KIND_DATASET)
            add_dataset(manifest, object, written->checksums[object->id]);
    }
    manifest_set_structure(manifest, layout->catalog, checksums);
}

void manifest_note_copies(struct manifest *manifest, const struct layout *layout,
                          const struct write_result *written)
{
    struct manifest_dataset *dataset = manifest->datasets.at;
    for_each_object (object, layout) {
        if (object->action == ACTION_DROP || object->info->fields.kind != KIND_DATASET)
            continue;
        const struct dataset_checksum *checksum = &written->checksums[object->id];
        if (object->chunk && checksum->copied_elements == shape_volume(object->rank, object->dims))
            dataset->copies = (struct manifest_copies){.chunk = object->chunk,
                                                       .filters = object->filters,
                                                       .checksum = checksum->copied_sum};
        dataset++;
    }
}
