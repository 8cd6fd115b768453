#include "verify/verify.h"

#include <string.h>

#include "comm/comm.h"
#include "hdf5/checksum.h"
#include "hdf5/packed_values.h"
#include "read/catalog_file.h"
#include "read/dataset_reader.h"
#include "util/log.h"
#include "util/text.h"
#include "util/threads.h"
#include "verify/stats_collect.h"
#include "verify/structure.h"

#define BOX_BYTES MIB
#define CONSEQUENCE                                                                                \
    ", so the file is damaged or was changed; merge the inputs again, or restore a copy"

/* One rank reads a dataset of up to this many elements whole, so the others need not open it. */
#define MAX_UNSHARED_ELEMENTS ((uint64_t)1 << 18)

enum reading {
    READ_FIXED,
    READ_PACKED,
    READ_STORED, /* one chunk, which is not decoded */
};

/* A box that has been asked for, and is summed when it has come. */
struct pending_box {
    const struct manifest_dataset *dataset;
    enum reading reading;
    struct box box;
    struct buffer *bytes;
    struct element_layout *layout; /* of packed values */
    uint32_t filter_mask;
    uint64_t checksum;
};

struct verifier {
    const struct manifest *manifest;
    const char *name;
    struct resources resources;
    struct reader *reader;
    struct stats_collector *stats_collector; /* NULL without statistics */
    uint64_t *sums, *is_unfit;               /* by dataset; what is unfit has no sum to compare */
    struct notices *faults;                  /* NULL to stop at the first */
    strings differences;                     /* on the root rank */
    VEC(struct pending_box) pending;
    uint64_t pending_bytes;
};

static size_t index_of(const struct verifier *verifier, const struct manifest_dataset *dataset)
{
    return (size_t)(dataset - verifier->manifest->datasets.at);
}

/* Fails with the first difference, and keeps all as faults. */
static bool report_differences(const struct verifier *verifier, struct error *error)
{
    for (size_t i = 0; verifier->faults && i < verifier->differences.count; i++) {
        AUTO_FREE char *text = text_format("%s: %s%s", verifier->name, verifier->differences.at[i],
                                           i ? "" : CONSEQUENCE);
        notices_fault(verifier->faults, text, text);
    }
    return !verifier->differences.count ||
           fail(error, "%s: %s" CONSEQUENCE, verifier->name, verifier->differences.at[0]);
}

static bool check_structure(struct verifier *verifier, const struct input *file,
                            struct catalog *catalog, struct error *error)
{
    if (!catalog_of_file(file, catalog, error))
        return false;
    structure_compare(verifier->manifest, catalog, &verifier->differences, verifier->is_unfit);
    vec_each (dataset, &verifier->manifest->datasets) {
        if (dataset->rank > 0 || verifier->is_unfit[index_of(verifier, dataset)])
            continue;
        const struct object_info *info = catalog_first_info(catalog, dataset->path, NULL);
        verifier->sums[index_of(verifier, dataset)] =
            manifest_scalar_checksum(info->type, info->value);
    }
    return verifier->faults || report_differences(verifier, error);
}

static uint64_t sum_box(const struct pending_box *pending)
{
    const struct manifest_dataset *dataset = pending->dataset;
    struct bytes bytes = buffer_bytes(pending->bytes);
    if (pending->reading == READ_STORED)
        return checksum_stored(dataset->dims, &pending->box, pending->filter_mask, bytes);
    if (pending->reading == READ_PACKED)
        return checksum_variable(dataset->dims, &pending->box, pending->layout, bytes);
    size_t element_size = bytes.size / box_volume(&pending->box);
    if (dataset->checksum_of == CHECKSUM_SPARSE && dataset->fill.size == element_size)
        return checksum_sparse(dataset->dims, &pending->box, bytes.data, dataset->fill);
    return checksum_fixed(dataset->dims, &pending->box, bytes.data, element_size);
}

/* A compound may have numbers beside its strings. */
static void add_packed_statistics(const struct verifier *verifier,
                                  const struct pending_box *pending)
{
    size_t dataset = index_of(verifier, pending->dataset), size = pending->layout->size;
    if (!stats_collector_covers(verifier->stats_collector, dataset))
        return;
    uint64_t count = box_volume(&pending->box);
    AUTO_FREE unsigned char *elements = xcalloc(count, size);
    struct bytes rest = buffer_bytes(pending->bytes);
    for (uint64_t i = 0; i < count; i++)
        memcpy(elements + i * size, packed_take_element(pending->layout, &rest).data, size);
    stats_collector_add(verifier->stats_collector, dataset, elements, count);
}

static bool sum_pending(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread, (void)error;
    struct verifier *verifier = context;
    struct pending_box *pending = &verifier->pending.at[index];
    pending->checksum = sum_box(pending);
    if (verifier->stats_collector && pending->reading == READ_FIXED)
        stats_collector_add(verifier->stats_collector, index_of(verifier, pending->dataset),
                            pending->bytes->data, box_volume(&pending->box));
    if (verifier->stats_collector && pending->reading == READ_PACKED)
        add_packed_statistics(verifier, pending);
    return true;
}

static bool finish_pending(struct verifier *verifier, bool ok, struct error *error)
{
    ok = reader_finish(verifier->reader, ok, error);
    ok = ok && parallel_for(verifier->resources.threads, verifier->pending.count, sum_pending,
                            verifier, error);
    vec_each (pending, &verifier->pending) {
        verifier->sums[index_of(verifier, pending->dataset)] += pending->checksum;
        buffer_free(pending->bytes);
        free(pending->bytes);
        element_layout_free(&pending->layout);
    }
    verifier->pending.count = verifier->pending_bytes = 0;
    return ok;
}

static bool start_reading(struct reader *reader, const struct object_info *info,
                          struct pending_box *pending, const struct stored_chunk *chunk,
                          struct error *error)
{
    const struct box *box = &pending->box;
    if (pending->reading == READ_STORED) {
        reader_read_stored(reader, chunk, buffer_resize(pending->bytes, chunk->size));
        return true;
    }
    if (pending->reading == READ_PACKED) {
        pending->layout = element_layout_decode(info->type);
        return reader_read_packed_later(reader, box, info->type, pending->bytes, error);
    }
    size_t size = box_volume(box) * info->fields.element_size;
    return reader_read(reader, box, info->type, buffer_resize(pending->bytes, size), error);
}

static bool read_box(struct verifier *verifier, const struct manifest_dataset *dataset,
                     enum reading reading, const struct object_info *info, const struct box *box,
                     struct error *error)
{
    struct stored_chunk chunk = {0};
    if (reading == READ_STORED && !reader_locate(verifier->reader, box->start, &chunk))
        return true;
    vec_append(&verifier->pending, (struct pending_box){.dataset = dataset,
                                                        .reading = reading,
                                                        .box = *box,
                                                        .bytes = xcalloc(1, sizeof(struct buffer)),
                                                        .filter_mask = chunk.filter_mask});
    struct pending_box *pending = vec_last(&verifier->pending);
    if (!start_reading(verifier->reader, info, pending, &chunk, error))
        return false;
    verifier->pending_bytes +=
        sizeof *pending + (reading == READ_PACKED ? BOX_BYTES : pending->bytes->size);
    return verifier->pending_bytes < verifier->resources.threads * BOX_BYTES * 2 ||
           finish_pending(verifier, true, error);
}

static bool is_shared(const struct manifest_dataset *dataset)
{
    return comm_size() > 1 && shape_volume(dataset->rank, dataset->dims) > MAX_UNSHARED_ELEMENTS;
}

static bool has_values_to_read(const struct verifier *verifier,
                               const struct manifest_dataset *dataset)
{
    return dataset->rank > 0 && shape_volume(dataset->rank, dataset->dims) > 0 &&
           !verifier->is_unfit[index_of(verifier, dataset)];
}

static enum reading reading_of(const struct manifest_dataset *dataset,
                               const struct object_info *info)
{
    const struct manifest_copies *copies = &dataset->copies;
    bool is_as_copied =
        copies->chunk && info->chunk && info->fields.chunks_direct &&
        bytes_equal(copies->filters, info->filters) &&
        memcmp(copies->chunk, info->chunk, (size_t)dataset->rank * sizeof *info->chunk) == 0;
    if (is_as_copied || dataset->checksum_of == CHECKSUM_STORED)
        return READ_STORED;
    return info->fields.has_pointers ? READ_PACKED : READ_FIXED;
}

/* Whether these chunks are all that can add to the checksum. Statistics need the rest too. */
static bool list_sparse(const struct verifier *verifier, const struct manifest_dataset *dataset,
                        const struct object_info *info, chunk_starts *starts)
{
    if (dataset->checksum_of != CHECKSUM_SPARSE || verifier->stats_collector ||
        info->fields.has_pointers)
        return false;
    AUTO_FREE void *unwritten = xmalloc(info->fields.element_size);
    return reader_list_sparse(verifier->reader, info->type, starts, unwritten) &&
           bytes_equal(bytes_of(unwritten, info->fields.element_size), dataset->fill);
}

static bool is_own_turn(const struct manifest_dataset *dataset, uint64_t turn)
{
    return !is_shared(dataset) || turn % comm_size() == comm_rank();
}

/* `turn` goes round the ranks, with each small dataset and each box of a large one. */
static bool read_dataset(struct verifier *verifier, const struct manifest_dataset *dataset,
                         uint64_t turn, struct error *error)
{
    if (!is_shared(dataset) && turn % comm_size() != comm_rank())
        return true;
    const struct description *description = reader_open(verifier->reader, 0, dataset->path, error);
    if (!description)
        return false;
    const struct object_info *info = &description->info;
    enum reading reading = reading_of(dataset, info);
    struct box whole, chunk;
    box_set(&whole, dataset->rank, NULL, dataset->dims);
    AUTO_VEC chunk_starts starts = {0};
    if (reading == READ_FIXED && list_sparse(verifier, dataset, info, &starts)) {
        for (size_t at = 0; at < starts.count; at += (size_t)dataset->rank) {
            box_set(&chunk, dataset->rank, starts.at + at, info->chunk);
            if (is_own_turn(dataset, turn++) && box_intersect(&chunk, &whole, &chunk) &&
                !read_box(verifier, dataset, reading, info, &chunk, error))
                return false;
        }
        return true;
    }
    /* A chunk by itself is decoded in place. */
    bool is_long =
        info->chunk &&
        shape_volume(dataset->rank, info->chunk) * info->fields.element_size >= BOX_BYTES / 16;
    bool goes_by_chunks = reading == READ_STORED || (reading == READ_FIXED && is_long);
    reader_for_each_box (cursor, verifier->reader, &whole, goes_by_chunks ? 0 : BOX_BYTES) {
        if (is_own_turn(dataset, turn + cursor.index) &&
            !read_box(verifier, dataset, reading, info, &cursor.box, error))
            return false;
    }
    return true;
}

/*
 * Reads datasets from `*next` on, to the end or until the ranks must put their statistics together.
 * One with no checksum is read all the same: deflate has a check of its own.
 */
static bool read_batch(struct verifier *verifier, size_t *next, uint64_t *turn, struct error *error)
{
    const struct manifest *manifest = verifier->manifest;
    struct stats_collector *stats_collector = verifier->stats_collector;
    bool ok = true;
    for (bool is_full = false; !is_full && *next < manifest->datasets.count; ++*next) {
        const struct manifest_dataset *dataset = &manifest->datasets.at[*next];
        if (ok)
            log_progress("checking", (double)*next / (double)manifest->datasets.count);
        if (ok && has_values_to_read(verifier, dataset))
            ok = read_dataset(verifier, dataset, (*turn)++, error);
        if (!stats_collector)
            continue;
        is_full = is_shared(dataset) && stats_collector_share(stats_collector, *next);
        stats_collector_finalize_before(stats_collector,
                                        verifier->pending.count
                                            ? index_of(verifier, verifier->pending.at->dataset)
                                            : *next + 1);
    }
    if (!comm_all_ok(finish_pending(verifier, ok, error), error))
        return false;
    if (stats_collector) {
        stats_collector_finalize_before(stats_collector, *next);
        stats_collector_reduce(stats_collector);
    }
    return true;
}

static bool read_all(struct verifier *verifier, struct error *error)
{
    uint64_t turn = 0;
    for (size_t next = 0; next < verifier->manifest->datasets.count;) {
        if (!read_batch(verifier, &next, &turn, error))
            return false;
    }
    if (verifier->stats_collector)
        stats_collector_finish(verifier->stats_collector);
    return true;
}

/* Reads are put off and done together, so one that fails takes others with it. */
static void read_one_by_one(struct verifier *verifier)
{
    stats_collector_free(verifier->stats_collector);
    verifier->stats_collector = NULL;
    uint64_t turn = 0;
    vec_each (dataset, &verifier->manifest->datasets) {
        struct error error;
        if (!has_values_to_read(verifier, dataset))
            continue;
        verifier->sums[index_of(verifier, dataset)] = 0;
        bool ok = read_dataset(verifier, dataset, turn++, &error);
        if (comm_all_ok(finish_pending(verifier, ok, &error), &error))
            continue;
        verifier->is_unfit[index_of(verifier, dataset)] = true;
        notices_fault(verifier->faults, dataset->path, error.text);
    }
}

static bool check_values(struct verifier *verifier, struct error *error)
{
    const struct manifest *manifest = verifier->manifest;
    bool is_read = read_all(verifier, error);
    if (!is_read && !verifier->faults)
        return false;
    if (!is_read)
        read_one_by_one(verifier);
    comm_allreduce_sum(verifier->sums, manifest->datasets.count);
    vec_each (dataset, &manifest->datasets) {
        size_t index = index_of(verifier, dataset);
        uint64_t sum = verifier->sums[index];
        bool matches =
            sum == dataset->checksum || (dataset->copies.chunk && sum == dataset->copies.checksum);
        if (dataset->checksum_of != CHECKSUM_NONE && !verifier->is_unfit[index] && !matches)
            vec_append(&verifier->differences,
                       text_format("%s does not match its checksum", dataset->path));
    }
    return comm_all_ok(report_differences(verifier, error) && is_read, error);
}

/* The caller frees the stats_collector, which is made if the manifest has statistics. */
static bool read_back(struct verifier *verifier, const char *path, struct error *error)
{
    const struct manifest *manifest = verifier->manifest;
    struct input file = {0};
    struct catalog catalog = {0};
    verifier->reader = reader_for_file(&file, verifier->resources.threads);
    verifier->sums = xcalloc(manifest->datasets.count, sizeof(uint64_t));
    verifier->is_unfit = xcalloc(manifest->datasets.count, sizeof(uint64_t));
    bool ok = input_from_path(&file, path, verifier->name, error);
    if (ok && comm_is_root())
        ok = check_structure(verifier, &file, &catalog, error);
    ok = comm_all_ok(ok, error);
    bool differs = comm_any(verifier->differences.count > 0);
    if (differs)
        comm_allreduce_sum(verifier->is_unfit, manifest->datasets.count);
    if (ok && !differs && manifest->has_statistics)
        verifier->stats_collector = stats_collector_new(manifest, &catalog);
    catalog_free(&catalog);
    ok = ok && check_values(verifier, error);
    reader_free(verifier->reader);
    free(verifier->sums);
    free(verifier->is_unfit);
    strings_free(&verifier->differences);
    free(verifier->pending.at);
    return ok;
}

static bool check_statistics(const struct verifier *verifier,
                             const struct manifest_dataset *dataset, struct error *error)
{
    AUTO_VEC statistics_list found = {0};
    stats_collector_result(verifier->stats_collector, index_of(verifier, dataset), &found);
    for (size_t i = 0; i < dataset->statistics.count; i++) {
        const struct statistics *recorded = &dataset->statistics.at[i];
        if (i < found.count && statistics_agree(recorded, &found.at[i]))
            continue;
        AUTO_FREE char *label = statistics_label(dataset->path, recorded);
        return fail(error,
                    "%s: %s has not the statistics in the manifest, so that or its fill value was "
                    "changed; restore a copy, or see the present ones with h5concat info --stats",
                    verifier->name, label);
    }
    return true;
}

bool verify_file(const char *path, const char *name, const struct manifest *manifest,
                 struct resources resources, struct notices *faults, struct error *error)
{
    struct verifier verifier = {
        .manifest = manifest, .name = name, .resources = resources, .faults = faults};
    bool ok = read_back(&verifier, path, error);
    vec_each (dataset, &manifest->datasets)
        ok = ok && (!verifier.stats_collector || check_statistics(&verifier, dataset, error));
    stats_collector_free(verifier.stats_collector);
    return ok;
}

bool verify_and_summarise(const char *path, const char *name, struct manifest *manifest,
                          struct resources resources, struct error *error)
{
    struct verifier verifier = {.manifest = manifest, .name = name, .resources = resources};
    manifest->has_statistics = true;
    bool ok = read_back(&verifier, path, error);
    for (size_t i = 0; ok && i < manifest->datasets.count; i++) {
        statistics_list *list = &manifest->datasets.at[i].statistics;
        stats_collector_result(verifier.stats_collector, i, list);
        vec_each (statistics, list)
            statistics->field = manifest_keep(manifest, statistics->field);
    }
    stats_collector_free(verifier.stats_collector);
    return ok;
}
