#include "verify/manifest_json.h"

#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "options/output_names.h"
#include "util/fs.h"
#include "util/json.h"
#include "util/paths.h"
#include "util/text.h"

#define FORMAT_NAME "h5concat manifest"
#define MAX_SAFE_INTEGER 0x1p53 /* many readers of JSON round larger ones */

char *manifest_path(const char *output)
{
    return text_format("%s.json", output);
}

char *manifest_beside(const char *input)
{
    AUTO_FREE char *own = manifest_path(input);
    struct stat status;
    bool follows = lstat(input, &status) == 0 && S_ISLNK(status.st_mode) && access(own, F_OK) != 0;
    AUTO_FREE char *target = follows ? realpath(input, NULL) : NULL;
    return manifest_path(target ? target : input);
}

char *manifest_temp_path(const char *output)
{
    return path_hidden(output, "manifest");
}

char *manifest_undo_path(const char *output)
{
    return text_format("%s.undo", output);
}

char *manifest_undo_temp_path(const char *output)
{
    return path_hidden(output, "undo");
}

static json_t *hex_object(const char *text)
{
    AUTO_FREE char *hex =
        bytes_to_hex((struct bytes){.data = (const unsigned char *)text, .size = strlen(text)});
    return json_pack("{ss}", "hex", hex);
}

static json_t *text_to_json(const char *text)
{
    return json_from_text(text, hex_object);
}

static const char *text_from_json(struct manifest *manifest, const json_t *json)
{
    const char *hex = json_string_value(json_object_get(json, "hex"));
    if (!hex)
        return manifest_keep(manifest, json_string_value(json));
    struct buffer text = {0};
    bytes_from_hex(hex, &text);
    return arena_adopt(&manifest->arena, buffer_take_text(&text));
}

/* As text, since many readers of JSON round large numbers. */
static json_t *checksum_to_json(uint64_t checksum)
{
    return json_sprintf("%016" PRIx64, checksum);
}

static json_t *undo_to_json(const struct manifest_undo *undo)
{
    return json_pack("{sI so so*}", "recipe", (json_int_t)undo->recipe, "checksum",
                     checksum_to_json(undo->checksum), "chunks_checksum",
                     undo->chunks_checksum ? checksum_to_json(undo->chunks_checksum) : NULL);
}

static json_t *annex_to_json(const struct annex *annex)
{
    if (!annex->version)
        return json_null();
    return json_pack("{sI sI sI so}", "version", (json_int_t)annex->version, "offset",
                     (json_int_t)annex->offset, "bytes", (json_int_t)annex->size, "checksum",
                     checksum_to_json(annex->checksum));
}

static json_t *job_to_json(const struct manifest_job *job)
{
    if (!job->id)
        return json_null();
    return json_pack("{sI sI sI}", "id", (json_int_t)job->id, "restarts", (json_int_t)job->restarts,
                     "tasks", (json_int_t)job->tasks);
}

static json_t *input_to_json(const struct manifest_input *input)
{
    json_t *json = json_pack("{so so* sI so so}", "path", text_to_json(input->path), "node",
                             input->node ? text_to_json(input->node) : NULL, "bytes",
                             (json_int_t)input->id.size, "modified_ns",
                             json_sprintf("%" PRIu64, input->id.modified_ns), "inode",
                             json_sprintf("%" PRIu64, input->id.inode));
    if (input->fingerprint)
        json_object_set_new(json, "fingerprint", checksum_to_json(input->fingerprint));
    if (input->array_task)
        json_object_set_new(json, "array_task", text_to_json(input->array_task));
    if (input->damage)
        json_object_set_new(json, "skipped", text_to_json(input->damage));
    if (input->undo.recipe)
        json_object_set_new(json, "undo", undo_to_json(&input->undo));
    if (input->is_earlier)
        json_object_set_new(json, "earlier", json_true());
    if (input->is_to_be_removed)
        json_object_set_new(json, "remove", json_true());
    if (input->was_to_be_removed)
        json_object_set_new(json, "removed_earlier", json_true());
    return json;
}

static json_t *extreme_to_json(const struct statistics *statistics, long double value)
{
    if (!statistics->distinct)
        return json_null();
    if (statistics->is_integer)
        return fabsl(value) <= MAX_SAFE_INTEGER ? json_integer((json_int_t)value)
                                                : json_sprintf("%.0Lf", value);
    return isinf(value) ? json_string(value < 0 ? "-Infinity" : "Infinity")
                        : json_real((double)value);
}

static json_t *moments_to_json(const struct moments *moments)
{
    double mean = (double)moments_mean(moments), deviation = (double)moments_deviation(moments);
    return json_pack("{sI so so}", "finite", (json_int_t)moments->count, "mean",
                     moments->count ? json_real(mean) : json_null(), "std",
                     moments->count ? json_real(fmin(deviation, DBL_MAX)) : json_null());
}

static json_t *statistics_to_json(const statistics_list *list)
{
    json_t *array = list->count ? json_array() : NULL;
    vec_each (own, list) {
        json_t *json =
            json_pack("{so* so so sI sI sI}", "field", own->field ? text_to_json(own->field) : NULL,
                      "min", extreme_to_json(own, own->least), "max",
                      extreme_to_json(own, own->most), "nan", (json_int_t)own->nans, "fill",
                      (json_int_t)own->fills, "distinct", (json_int_t)own->distinct);
        if (own->has_moments)
            json_object_update_new(json, moments_to_json(&own->moments));
        if (own->split_moments.count)
            json_object_set_new(json, "split", moments_to_json(&own->split_moments));
        json_array_append_new(array, json);
    }
    return array;
}

static json_t *sparse_to_json(const struct manifest_dataset *dataset)
{
    if (dataset->checksum_of != CHECKSUM_SPARSE)
        return NULL;
    AUTO_FREE char *fill = bytes_to_hex(dataset->fill);
    return json_pack("{ss so}", "fill", fill, "checksum", checksum_to_json(dataset->checksum));
}

static json_t *dataset_to_json(const struct manifest_dataset *dataset)
{
    json_t *shape = dataset->rank < 0 ? json_null() : json_array();
    for (int axis = 0; axis < dataset->rank; axis++)
        json_array_append_new(shape, json_integer((json_int_t)dataset->dims[axis]));
    return json_pack(
        "{so so so so so so* so* so*}", "path", text_to_json(dataset->path), "shape", shape, "type",
        text_to_json(dataset->type), "rule", text_to_json(dataset->rule), "checksum",
        dataset->checksum_of == CHECKSUM_VALUES ? checksum_to_json(dataset->checksum) : json_null(),
        "stored_checksum",
        dataset->checksum_of == CHECKSUM_STORED ? checksum_to_json(dataset->checksum) : NULL,
        "sparse", sparse_to_json(dataset), "statistics", statistics_to_json(&dataset->statistics));
}

static json_t *words_to_json(const word_list *words)
{
    json_t *array = json_array();
    vec_each (word, words)
        json_array_append_new(array, text_to_json(*word));
    return array;
}

static json_t *part_to_json(const struct manifest_part *part)
{
    if (!part->count)
        return json_null();
    AUTO_FREE char *split = output_names_split_of(part->names, part->index);
    return json_pack("{sI sI so so so*}", "index", (json_int_t)part->index, "count",
                     (json_int_t)part->count, "names", text_to_json(part->names), "merge",
                     checksum_to_json(part->merge), "split", split ? text_to_json(split) : NULL);
}

static int append(const char *data, size_t size, void *json)
{
    buffer_append(json, data, size);
    return 0;
}

static void write_rounded(struct buffer *json, const char *before, json_t *value, size_t digits)
{
    buffer_append_text(json, before);
    json_dump_callback(value, append, json, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
    json_decref(value);
}

/* Frees `value`. A line for each member suits grep, and keeps no large tree in memory. */
static void write_json(struct buffer *json, const char *before, json_t *value)
{
    write_rounded(json, before, value, DBL_DECIMAL_DIG);
}

void manifest_encode(const struct manifest *manifest, struct buffer *json)
{
    json_set_alloc_funcs(xmalloc, free);
    json_t *seconds = json_object();
    vec_each (timing, &manifest->timings)
        json_object_set_new(seconds, timing->stage, json_real(timing->seconds));

    write_json(json, "{\n\"format\": ", json_string(FORMAT_NAME));
    write_json(json, ",\n\"version\": ", json_integer(MANIFEST_VERSION));
    write_json(json, ",\n\"written_by\": ", json_string(PACKAGE_STRING));
    write_json(json, ",\n\"bytes\": ", json_integer((json_int_t)manifest->output.size));
    write_json(json,
               ",\n\"modified_ns\": ", json_sprintf("%" PRIu64, manifest->output.modified_ns));
    write_json(json, ",\n\"fingerprint\": ", checksum_to_json(manifest->fingerprint));
    if (manifest->has_unfinished_removal)
        write_json(json, ",\n\"unfinished_removal\": ", json_true());
    write_json(json, ",\n\"command\": ", words_to_json(&manifest->command));
    write_json(json, ",\n\"job\": ", job_to_json(&manifest->job));
    write_json(json, ",\n\"nodes\": ", words_to_json(&manifest->nodes));
    write_json(json, ",\n\"partial\": ", json_boolean(manifest->is_partial));
    write_json(json, ",\n\"origins\": ", annex_to_json(&manifest->origins));
    write_json(json, ",\n\"undo\": ", annex_to_json(&manifest->undo));
    write_json(json, ",\n\"verified\": ", json_boolean(manifest->is_verified));
    write_json(json, ",\n\"statistics\": ", json_boolean(manifest->has_statistics));
    write_json(json, ",\n\"preset\": ", text_to_json(manifest->preset));
    write_json(json, ",\n\"rules\": ", words_to_json(&manifest->rules));
    write_json(json, ",\n\"key\": ", text_to_json(manifest->key));
    write_json(json, ",\n\"reshaping\": ", words_to_json(&manifest->reshaping));
    write_json(json, ",\n\"doubts\": ", words_to_json(&manifest->doubts));
    write_json(json, ",\n\"part\": ", part_to_json(&manifest->part));
    write_rounded(json, ",\n\"seconds\": ", seconds, 4);
    write_json(json, ",\n\"structure_checksum\": ", checksum_to_json(manifest->structure_checksum));
    buffer_append_text(json, ",\n\"inputs\": [");
    vec_each (input, &manifest->inputs)
        write_json(json, input == manifest->inputs.at ? "\n  " : ",\n  ", input_to_json(input));
    buffer_append_text(json, "\n],\n\"objects\": [");
    vec_each (object, &manifest->objects)
        write_json(json, object == manifest->objects.at ? "\n  " : ",\n  ",
                   json_pack("{so so}", "path", text_to_json(object->path), "checksum",
                             checksum_to_json(object->checksum)));
    buffer_append_text(json, "\n],\n\"datasets\": [");
    vec_each (dataset, &manifest->datasets)
        write_json(json, dataset == manifest->datasets.at ? "\n  " : ",\n  ",
                   dataset_to_json(dataset));
    buffer_append_text(json, "\n]\n}\n");
}

/* In place and at the same length, so that no crash can leave an output without its manifest. */
void manifest_mark_partial(const char *path)
{
    static const char whole[] = "\n\"partial\": false", partial[] = "\n\"partial\": true ";
    AUTO_BUFFER struct buffer json = {0};
    AUTO_CLOSE int fd = file_read_text(path, &json) ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    const unsigned char *at = fd < 0 ? NULL : memmem(json.data, json.size, whole, strlen(whole));
    if (at)
        write_at(fd, partial, strlen(partial), (uint64_t)(at - json.data));
}

static const char *text_member(struct manifest *manifest, const json_t *object, const char *key)
{
    return text_from_json(manifest, json_object_get(object, key));
}

static bool number_from_json(const json_t *object, const char *key, int base, uint64_t *number)
{
    const char *text = json_string_value(json_object_get(object, key));
    char *end = NULL;
    if (text)
        *number = strtoull(text, &end, base);
    return text && end > text && !*end;
}

static bool words_from_json(struct manifest *manifest, const json_t *json, word_list *words)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        const char *word = text_from_json(manifest, json_array_get(json, i));
        if (!word)
            return false;
        vec_append(words, word);
    }
    return true;
}

static bool part_from_json(struct manifest *manifest, const json_t *json)
{
    if (!json || json_is_null(json))
        return true;
    json_int_t index = json_integer_value(json_object_get(json, "index"));
    json_int_t count = json_integer_value(json_object_get(json, "count"));
    struct manifest_part *part = &manifest->part;
    *part = (struct manifest_part){.index = (uint32_t)index,
                                   .count = (uint32_t)count,
                                   .names = text_member(manifest, json, "names")};
    return index >= 0 && index < count && count <= MAX_PARTS && part->names &&
           output_names_has_part(part->names) && number_from_json(json, "merge", 16, &part->merge);
}

static struct annex annex_from_json(const json_t *json)
{
    struct annex annex = {.version = json_count_in(json, "version"),
                          .offset = json_count_in(json, "offset"),
                          .size = json_count_in(json, "bytes")};
    number_from_json(json, "checksum", 16, &annex.checksum);
    return annex;
}

static struct manifest_undo undo_from_json(const json_t *json)
{
    struct manifest_undo undo = {.recipe = json_count_in(json, "recipe")};
    number_from_json(json, "checksum", 16, &undo.checksum);
    number_from_json(json, "chunks_checksum", 16, &undo.chunks_checksum);
    return undo;
}

static bool provenance_from_json(struct manifest *manifest, const json_t *root)
{
    const json_t *job = json_object_get(root, "job");
    manifest->job = (struct manifest_job){.id = json_count_in(job, "id"),
                                          .tasks = json_count_in(job, "tasks"),
                                          .restarts = json_count_in(job, "restarts")};
    manifest->is_partial = json_is_true(json_object_get(root, "partial"));
    manifest->origins = annex_from_json(json_object_get(root, "origins"));
    manifest->undo = annex_from_json(json_object_get(root, "undo"));
    return words_from_json(manifest, json_object_get(root, "command"), &manifest->command) &&
           words_from_json(manifest, json_object_get(root, "nodes"), &manifest->nodes);
}

static bool input_from_json(struct manifest *manifest, const json_t *json)
{
    struct manifest_input input = {
        .path = text_member(manifest, json, "path"),
        .node = text_member(manifest, json, "node"),
        .damage = text_member(manifest, json, "skipped"),
        .array_task = text_member(manifest, json, "array_task"),
        .id.size = (uint64_t)json_integer_value(json_object_get(json, "bytes")),
        .undo = undo_from_json(json_object_get(json, "undo")),
        .is_earlier = json_is_true(json_object_get(json, "earlier")),
        .is_to_be_removed = json_is_true(json_object_get(json, "remove")),
        .was_to_be_removed = json_is_true(json_object_get(json, "removed_earlier"))};
    number_from_json(json, "fingerprint", 16, &input.fingerprint);
    bool ok = input.path && number_from_json(json, "modified_ns", 10, &input.id.modified_ns);
    ok = ok && number_from_json(json, "inode", 10, &input.id.inode);
    vec_append(&manifest->inputs, input);
    return ok;
}

static bool objects_from_json(struct manifest *manifest, const json_t *json)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        struct manifest_object object = {
            .path = text_member(manifest, json_array_get(json, i), "path")};
        if (!object.path ||
            !number_from_json(json_array_get(json, i), "checksum", 16, &object.checksum))
            return false;
        vec_append(&manifest->objects, object);
    }
    return true;
}

static bool extreme_from_json(const json_t *json, long double *value)
{
    const char *text = json_string_value(json);
    char *end = NULL;
    *value = text ? strtold(text, &end) : json_number_value(json);
    return text ? end > text && !*end : json_is_number(json) || json_is_null(json);
}

static struct moments moments_from_json(const json_t *json)
{
    uint64_t count = json_count_in(json, "finite");
    long double deviation = json_number_value(json_object_get(json, "std"));
    return (struct moments){.count = count,
                            .origin = json_number_value(json_object_get(json, "mean")),
                            .squares = deviation * deviation * (long double)count};
}

static bool statistics_from_json(struct manifest *manifest, json_t *json, statistics_list *list)
{
    json_t *least, *most;
    json_int_t nans, fills, distinct;
    if (json_unpack(json, "{so so sI sI sI}", "min", &least, "max", &most, "nan", &nans, "fill",
                    &fills, "distinct", &distinct) != 0)
        return false;
    struct statistics own = {.field = text_member(manifest, json, "field"),
                             .nans = (uint64_t)nans,
                             .fills = (uint64_t)fills,
                             .distinct = (uint64_t)distinct,
                             .has_moments = json_object_get(json, "finite") != NULL,
                             .moments = moments_from_json(json),
                             .split_moments = moments_from_json(json_object_get(json, "split"))};
    bool ok = extreme_from_json(least, &own.least);
    ok = ok && extreme_from_json(most, &own.most);
    own.is_integer =
        !json_is_real(least) && !json_is_real(most) && !isinf(own.least) && !isinf(own.most);
    vec_append(list, own);
    return ok;
}

static bool sparse_from_json(struct manifest *manifest, const json_t *json,
                             struct manifest_dataset *dataset)
{
    const char *hex = json_string_value(json_object_get(json, "fill"));
    struct buffer fill = {0};
    bytes_from_hex(hex ? hex : "", &fill);
    dataset->fill = arena_adopt_buffer(&manifest->arena, &fill);
    dataset->checksum_of = CHECKSUM_SPARSE;
    return dataset->fill.size && number_from_json(json, "checksum", 16, &dataset->checksum);
}

static bool dataset_from_json(struct manifest *manifest, const json_t *json)
{
    const json_t *shape = json_object_get(json, "shape");
    size_t rank = json_array_size(shape);
    hsize_t *dims = arena_adopt(&manifest->arena, xcalloc(rank, sizeof *dims));
    for (size_t axis = 0; axis < rank; axis++)
        dims[axis] = (hsize_t)json_integer_value(json_array_get(shape, axis));
    struct manifest_dataset dataset = {.path = text_member(manifest, json, "path"),
                                       .type = text_member(manifest, json, "type"),
                                       .rule = text_member(manifest, json, "rule"),
                                       .rank = json_is_array(shape) ? (int)rank : NULL_SPACE,
                                       .dims = dims};
    if (number_from_json(json, "checksum", 16, &dataset.checksum))
        dataset.checksum_of = CHECKSUM_VALUES;
    else if (number_from_json(json, "stored_checksum", 16, &dataset.checksum))
        dataset.checksum_of = CHECKSUM_STORED;
    else if (!json_is_null(json_object_get(json, "checksum")))
        return false;
    const json_t *sparse = json_object_get(json, "sparse");
    bool ok = dataset.path && dataset.type && rank <= MAX_RANK &&
              (!sparse || sparse_from_json(manifest, sparse, &dataset));
    const json_t *statistics = json_object_get(json, "statistics");
    for (size_t i = 0; ok && i < json_array_size(statistics); i++)
        ok = statistics_from_json(manifest, json_array_get(statistics, i), &dataset.statistics);
    vec_append(&manifest->datasets, dataset);
    return ok;
}

bool manifest_decode(struct bytes json, const char *path, struct manifest *manifest,
                     struct error *error)
{
    json_error_t syntax;
    json_set_alloc_funcs(xmalloc, free);
    AUTO_JSON json_t *root =
        json_loadb(json.size ? (const char *)json.data : "", json.size, 0, &syntax);
    if (!root)
        return fail(error, "%s:%d: this is no manifest (%s); restore it from a copy", path,
                    syntax.line, syntax.text);
    if (!text_equal(json_string_value(json_object_get(root, "format")), FORMAT_NAME))
        return fail(error, "%s is no manifest of h5concat's; restore it from a copy", path);
    json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (version > MANIFEST_VERSION)
        return fail(error,
                    "%s has format version %lld, and this h5concat reads %d; use a newer one", path,
                    version, MANIFEST_VERSION);

    manifest->output.size = (uint64_t)json_integer_value(json_object_get(root, "bytes"));
    manifest->key = text_member(manifest, root, "key");
    manifest->preset = text_member(manifest, root, "preset");
    manifest->is_verified = json_is_true(json_object_get(root, "verified"));
    manifest->has_statistics = json_is_true(json_object_get(root, "statistics"));
    number_from_json(root, "modified_ns", 10, &manifest->output.modified_ns);
    number_from_json(root, "fingerprint", 16, &manifest->fingerprint);
    manifest->has_unfinished_removal = json_is_true(json_object_get(root, "unfinished_removal"));
    const json_t *inputs = json_object_get(root, "inputs"),
                 *datasets = json_object_get(root, "datasets");
    bool ok = version > 0 && json_is_array(inputs) && json_is_array(datasets);
    ok = ok && number_from_json(root, "structure_checksum", 16, &manifest->structure_checksum);
    ok = ok && words_from_json(manifest, json_object_get(root, "rules"), &manifest->rules);
    ok = ok && words_from_json(manifest, json_object_get(root, "reshaping"), &manifest->reshaping);
    ok = ok && words_from_json(manifest, json_object_get(root, "doubts"), &manifest->doubts);
    ok = ok && provenance_from_json(manifest, root);
    ok = ok && objects_from_json(manifest, json_object_get(root, "objects"));
    ok = ok && part_from_json(manifest, json_object_get(root, "part"));
    for (size_t i = 0; ok && i < json_array_size(inputs); i++)
        ok = input_from_json(manifest, json_array_get(inputs, i));
    for (size_t i = 0; ok && i < json_array_size(datasets); i++)
        ok = dataset_from_json(manifest, json_array_get(datasets, i));
    return ok || fail(error, "%s: the manifest is incomplete; restore it from a copy", path);
}

bool manifest_read(const char *path, struct manifest *manifest)
{
    AUTO_BUFFER struct buffer json = {0};
    struct error unused;
    if (!file_read_text(path, &json))
        return false;
    return manifest_decode(buffer_bytes(&json), path, manifest, &unused);
}

bool manifest_exists(const char *output)
{
    AUTO_FREE char *path = manifest_path(output);
    return comm_any(comm_is_root() && (access(path, F_OK) == 0 || errno != ENOENT));
}

bool manifest_load(const char *output, struct manifest *manifest, struct error *error)
{
    AUTO_FREE char *path = manifest_path(output);
    AUTO_BUFFER struct buffer json = {0};
    bool ok = true;
    /* EILSEQ is a file that is not text, which decoding explains better. */
    if (comm_is_root() && !file_read_text(path, &json) && errno != EILSEQ)
        ok = fail(error, "%s: %s; keep the manifest beside the merged file", path, strerror(errno));
    if (!comm_all_ok(ok, error))
        return false;
    comm_bcast(&json);
    return manifest_decode(buffer_bytes(&json), path, manifest, error);
}
