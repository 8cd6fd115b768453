#include "read/dataset_reader.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "codec/codec.h"
#include "comm/signals.h"
#include "hdf5/chunk_btree.h"
#include "hdf5/library.h"
#include "hdf5/type_convert.h"
#include "read/header_cache.h"
#include "read/reference_read.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/text.h"
#include "util/threads.h"

/* Chunks that lie this close together come in one read, up to a size that stays in cache. */
#define MAX_GAP_BYTES (8 * KIB)
#define MAX_RUN_BYTES (256 * KIB)

enum {
    MAX_OPEN_FILES = 16,
    MAX_PENDING_CHUNKS = 1 << 16,
};

/* A box that is being read. */
struct box_request {
    const struct input_file *source;
    char *path;
    struct box box;
    unsigned char *values;
    size_t element_size;
    struct pipeline pipeline;
    hsize_t chunk[MAX_RANK];
    struct grid grid;
};

struct located {
    struct stored_chunk stored;
    uint64_t cell; /* in the request's grid */
};

/* One read: of neighbouring chunks to decode or, with none, of bytes that go straight to `to`. */
struct read_job {
    const struct box_request *request;
    uint64_t address, size;
    size_t first_chunk, chunk_count;
    unsigned char *to;
};

struct scratch {
    struct codec codec;
    struct buffer stored, chunk;
};

struct reader {
    const struct input *inputs;
    const struct rule_set *rules;
    struct input_file sources[MAX_OPEN_FILES];
    size_t source_count, source_limit;

    struct input_file *source; /* with the next five, the open dataset */
    char *path;
    hid_t dataset; /* only once HDF5 is needed */
    struct object_header header;
    struct description description;
    struct chunk_btree tree;

    struct arena requests;
    VEC(struct located) chunks;
    VEC(struct read_job) jobs;
    unsigned threads;
    struct scratch *scratch;
};

struct reader *reader_for_file(const struct input *file, unsigned threads)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    struct reader *reader = xcalloc(1, sizeof *reader);
    reader->inputs = file;
    reader->source_limit = max_u64(1, min_u64(MAX_OPEN_FILES, descriptors.rlim_cur / 16));
    reader->threads = threads;
    reader->scratch = xcalloc(threads, sizeof *reader->scratch);
    return reader;
}

struct reader *reader_new(const struct input_set *set, const struct rule_set *rules,
                          unsigned threads)
{
    struct reader *reader = reader_for_file(set->inputs.at, threads);
    reader->rules = rules;
    return reader;
}

static void close_dataset(struct reader *reader)
{
    h5_release(&reader->dataset);
    free(reader->path);
    reader->dataset = H5I_INVALID_HID;
    reader->path = NULL;
}

static void close_sources(struct reader *reader)
{
    close_dataset(reader);
    while (reader->source_count)
        input_file_close(&reader->sources[--reader->source_count]);
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    close_sources(reader);
    for (unsigned i = 0; i < reader->threads; i++) {
        codec_free(&reader->scratch[i].codec);
        buffer_free(&reader->scratch[i].stored);
        buffer_free(&reader->scratch[i].chunk);
    }
    description_free(&reader->description);
    chunk_btree_free(&reader->tree);
    arena_free(&reader->requests);
    free(reader->chunks.at);
    free(reader->jobs.at);
    free(reader->scratch);
    free(reader);
}

static bool unreadable(const struct input_file *source, const char *path, enum error_code code,
                       const char *reason, struct error *error)
{
    error_set_code(error, code,
                   "%s cannot be read (%s); restore the file from a copy, or write it again", path,
                   reason);
    return input_file_blame(source, error);
}

static bool decode(const struct box_request *request, const struct located *located,
                   struct bytes stored, struct scratch *scratch, struct error *error)
{
    struct box chunk, both;
    grid_cell(&request->grid, located->cell, &chunk);
    box_intersect(&chunk, &request->box, &both);
    size_t size = box_volume(&chunk) * request->element_size;
    bool in_place = box_equal(&both, &chunk) && box_is_contiguous(&chunk, &request->box);
    unsigned char *to =
        in_place ? request->values + box_index(&request->box, chunk.start) * request->element_size
                 : buffer_resize(&scratch->chunk, size);
    if (!codec_decode(&scratch->codec, &request->pipeline, located->stored.filter_mask, stored,
                      request->element_size, to, size)) {
        AUTO_FREE char *start = shape_text(chunk.rank, chunk.start);
        AUTO_FREE char *reason = text_format("the chunk at %s is damaged", start);
        return unreadable(request->source, request->path, ERROR_OTHER, reason, error);
    }
    if (!in_place)
        box_copy(request->values, &request->box, to, &chunk, request->element_size);
    return true;
}

static bool run_job(void *context, size_t index, unsigned thread, struct error *error)
{
    const struct reader *reader = context;
    const struct read_job *job = &reader->jobs.at[index];
    const struct box_request *request = job->request;
    struct scratch *scratch = &reader->scratch[thread];
    unsigned char *to = job->chunk_count ? buffer_resize(&scratch->stored, job->size) : job->to;
    if (!read_at(request->source->fd, to, job->size, job->address))
        return unreadable(request->source, request->path, error_code_of_errno(errno),
                          errno == ENODATA ? "the file is truncated" : strerror(errno), error);
    for (size_t i = 0; i < job->chunk_count; i++) {
        const struct located *chunk = &reader->chunks.at[job->first_chunk + i];
        struct bytes stored = {to + (chunk->stored.address - job->address), chunk->stored.size};
        if (!decode(request, chunk, stored, scratch, error))
            return false;
    }
    return true;
}

static bool run_jobs(struct reader *reader, bool ok, struct error *error)
{
    ok = ok && parallel_for(reader->threads, reader->jobs.count, run_job, reader, error);
    reader->jobs.count = reader->chunks.count = 0;
    return ok;
}

bool reader_finish(struct reader *reader, bool ok, struct error *error)
{
    ok = run_jobs(reader, ok, error);
    arena_free(&reader->requests);
    signals_set_current_file(NULL);
    return ok;
}

static bool open_source(struct reader *reader, uint32_t input, struct error *error)
{
    for (size_t i = 0; i < reader->source_count; i++) {
        reader->source = &reader->sources[i];
        if (reader->source->number == input)
            return true;
    }
    if (reader->source_count == reader->source_limit) {
        if (!reader_finish(reader, true, error))
            return false;
        close_sources(reader);
    }
    reader->source = &reader->sources[reader->source_count];
    *reader->source = (struct input_file){&reader->inputs[input], input, .rules = reader->rules};
    if (!input_file_open(reader->source, true, error))
        return false;
    reader->source_count++;
    return true;
}

static hid_t dataset_of(struct reader *reader)
{
    if (reader->dataset <= 0)
        reader->dataset = H5Dopen2(reader->source->file, reader->path, H5P_DEFAULT);
    return reader->dataset;
}

static bool describe(struct reader *reader)
{
    struct description *description = &reader->description;
    description_reset(description, &(struct object_info){.fields.kind = KIND_DATASET});
    if (header_cache_find(&reader->header, description))
        return true;
    hid_t dataset = dataset_of(reader);
    if (dataset < 0)
        return false;
    description->info.linked_from = input_file_holds(reader->source, dataset) ? NULL : "";
    if (!describe_array(description, reader->source, dataset) ||
        !describe_storage(description, reader->source, dataset))
        return false;
    header_cache_add(&reader->header, description);
    return true;
}

const struct description *reader_open(struct reader *reader, uint32_t input, const char *path,
                                      struct error *error)
{
    struct description *description = &reader->description;
    signals_set_current_file(reader->inputs[input].label);
    if (reader->path && reader->source->number == input && text_equal(reader->path, path))
        return description;
    close_dataset(reader);
    if (!open_source(reader, input, error))
        return NULL;
    object_header_read(reader->source->raw, input_file_address_of(reader->source, path),
                       &reader->header);
    reader->path = xstrdup(path);
    bool ok = describe(reader) && !vfd_ran_short();
    if (!ok || description->info.problem) {
        struct h5_failure failure = {.reason = description->info.problem};
        if (!ok)
            failure = h5_failure();
        unreadable(reader->source, path, failure.code, failure.reason, error);
        close_dataset(reader);
        return NULL;
    }
    chunk_btree_open(&reader->tree, reader->source->raw, reader->header.chunk_btree,
                     description->info.fields.rank);
    return description;
}

static bool read_with_library(struct reader *reader, const struct box *box, hid_t type,
                              void *values, struct error *error)
{
    AUTO_H5 hid_t from = h5_select(dataset_of(reader), box),
                  to = h5_space(box->rank, box->count, 0);
    if (from >= 0 && H5Dread(dataset_of(reader), type, to, from, convert_strictly(), values) >= 0 &&
        !vfd_ran_short())
        return true;

    struct h5_failure failure = h5_failure();
    AUTO_FREE char *reason = xstrdup(failure.reason);
    AUTO_FREE char *missing = pipeline_missing_filter(reader->description.info.filters);
    if (missing)
        return fail(error,
                    "%s: %s is stored under %s, whose plugin is missing; install it and name its "
                    "folder in HDF5_PLUGIN_PATH",
                    reader->source->input->label, reader->path, missing);
    AUTO_FREE char *apart = selector_suggest(reader->path, NULL, rule_kind_text(RULE_PER_RANK));
    if (failure.code == ERROR_UNCONVERTED)
        return fail(error,
                    "%s: %s holds a value that the other inputs' type cannot; keep them apart with "
                    "--rule %s",
                    reader->source->input->label, reader->path, apart);
    return unreadable(reader->source, reader->path, failure.code, reason, error);
}

static struct box_request *new_request(struct reader *reader)
{
    struct box_request *request = arena_adopt(&reader->requests, xmalloc(sizeof *request));
    request->source = reader->source;
    request->path = arena_adopt(&reader->requests, xstrdup(reader->path));
    return request;
}

static bool extend_job(struct read_job *job, const struct box_request *request,
                       const struct stored_chunk *chunk)
{
    uint64_t end = chunk->address + chunk->size;
    size_t decoded_size = shape_volume(request->box.rank, request->chunk) * request->element_size;
    if (job->request != request || chunk->address - (job->address + job->size) > MAX_GAP_BYTES ||
        end - job->address > MAX_RUN_BYTES || job->chunk_count * decoded_size >= MAX_RUN_BYTES)
        return false;
    job->size = end - job->address;
    job->chunk_count++;
    return true;
}

static void add_chunk(struct reader *reader, const struct box_request *request,
                      struct located chunk)
{
    if (!reader->jobs.count || !extend_job(vec_last(&reader->jobs), request, &chunk.stored))
        vec_append(&reader->jobs,
                   (struct read_job){request, chunk.stored.address, chunk.stored.size,
                                     reader->chunks.count, 1, NULL});
    vec_append(&reader->chunks, chunk);
}

bool reader_locate(struct reader *reader, const hsize_t *start, struct stored_chunk *chunk)
{
    return reader->description.info.fields.chunks_direct &&
           (chunk_btree_find(&reader->tree, start, chunk) ||
            vfd_locate_chunk(dataset_of(reader), start, chunk)) &&
           chunk->size <= reader->source->input->id.size;
}

void reader_read_stored(struct reader *reader, const struct stored_chunk *chunk, void *stored)
{
    vec_append(&reader->jobs,
               (struct read_job){new_request(reader), chunk->address, chunk->size, .to = stored});
}

/* Plans to read and decode every chunk of the box. False if one of them needs HDF5. */
static bool locate_chunks(struct reader *reader, struct box_request *request, bool *ok,
                          struct error *error)
{
    const struct object_info *info = &reader->description.info;
    request->pipeline = pipeline_of(info->filters, request->element_size);
    memcpy(request->chunk, info->chunk, (size_t)info->fields.rank * sizeof(hsize_t));
    uint64_t count = grid_over(&request->grid, &request->box, request->chunk);
    for (uint64_t cell = 0; *ok && cell < count; cell++) {
        struct box chunk;
        struct located located = {.cell = cell};
        grid_cell(&request->grid, cell, &chunk);
        if (!reader_locate(reader, chunk.start, &located.stored) ||
            !codec_decodes(&request->pipeline, located.stored.filter_mask)) {
            while (reader->jobs.count && vec_last(&reader->jobs)->request == request)
                reader->jobs.count--;
            return false;
        }
        add_chunk(reader, request, located);
        if (reader->chunks.count == MAX_PENDING_CHUNKS)
            *ok = run_jobs(reader, true, error);
    }
    return true;
}

/* Where a contiguous dataset lies, if all `size` bytes of it are stored. */
static bool locate_values(struct reader *reader, uint64_t size, uint64_t *address)
{
    const struct object_header *header = &reader->header;
    if (header->values != HADDR_UNDEF)
        return header->values_size == size &&
               vfd_place(reader->source->raw, header->values, size, address);
    *address = H5Dget_offset(dataset_of(reader));
    return *address != HADDR_UNDEF && H5Dget_storage_size(dataset_of(reader)) == size;
}

static bool locate_contiguous(struct reader *reader, const struct box_request *request)
{
    struct box whole;
    box_set(&whole, request->box.rank, NULL, reader->description.dims);
    uint64_t address;
    if (!box_is_contiguous(&request->box, &whole) ||
        !locate_values(reader, box_volume(&whole) * request->element_size, &address))
        return false;
    vec_append(&reader->jobs,
               (struct read_job){
                   request, address + box_index(&whole, request->box.start) * request->element_size,
                   box_volume(&request->box) * request->element_size, .to = request->values});
    return true;
}

bool reader_read(struct reader *reader, const struct box *box, struct bytes type, void *values,
                 struct error *error)
{
    const struct object_info *info = &reader->description.info;
    bool is_same_type = bytes_equal(type, info->type);
    if (!is_same_type) {
        AUTO_H5 hid_t wanted = type_decode(type), own = type_decode(info->type);
        is_same_type = H5Tequal(wanted, own) > 0;
    }
    if (is_same_type) {
        struct box_request *request = new_request(reader);
        box_set(&request->box, box->rank, box->start, box->count);
        request->values = values;
        request->element_size = info->fields.element_size;
        bool ok = true;
        if (info->chunk ? locate_chunks(reader, request, &ok, error)
                        : reader->description.is_contiguous && locate_contiguous(reader, request))
            return ok;
    }
    /* HDF5 leaves padding alone, and unwritten chunks too if the dataset is never filled. */
    AUTO_H5 hid_t wanted = type_decode(type);
    memset(values, 0, box_volume(box) * H5Tget_size(wanted));
    return read_with_library(reader, box, wanted, values, error);
}

bool reader_read_now(struct reader *reader, const struct box *box, struct bytes type, void *values,
                     struct error *error)
{
    bool ok = reader_read(reader, box, type, values, error);
    return reader_finish(reader, ok, error);
}

bool reader_read_packed(struct reader *reader, const struct box *box, struct bytes type,
                        struct buffer *packed, struct error *error)
{
    AUTO_H5 hid_t wanted = type_decode(type);
    AUTO_FREE void *values = xcalloc(box_volume(box), H5Tget_size(wanted));
    AUTO_H5 hid_t own = type_decode(reader->description.info.type);
    AUTO_H5 hid_t asked = type_for_reading(wanted, own);
    if (!read_with_library(reader, box, asked, values, error))
        return false;
    struct references references =
        references_in(&(struct reference_reader){reader->source, dataset_of(reader)});
    bool ok = packed_encode(wanted, box_volume(box), values, &references, packed, error);
    packed_reclaim(wanted, box_volume(box), values, NULL);
    return ok || fail(error, "%s: %s: %s", reader->source->input->label, reader->path, error->text);
}

static void choose_shape(const struct reader *reader, uint64_t bytes, hsize_t *shape)
{
    const struct object_info *info = &reader->description.info;
    int rank = info->fields.rank;
    uint64_t estimated_bytes = info->fields.element_size;
    if (info->fields.has_pointers)
        estimated_bytes =
            max_u64(8 * estimated_bytes,
                    reader->source->input->id.size / max_u64(1, shape_volume(rank, info->dims)));
    uint64_t most = max_u64(1, bytes / estimated_bytes);
    if (!info->chunk || info->fields.has_pointers) {
        memcpy(shape, info->dims, (size_t)rank * sizeof *shape);
        shape_limit(rank, shape, most);
        return;
    }
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = divide_up(info->dims[axis], info->chunk[axis]);
    shape_limit(rank, shape, max_u64(1, most / shape_volume(rank, info->chunk)));
    for (int axis = 0; axis < rank; axis++)
        shape[axis] *= info->chunk[axis];
}

struct box_cursor reader_first_box(const struct reader *reader, const struct box *all,
                                   uint64_t bytes)
{
    struct box_cursor cursor = {.all = *all};
    if (box_volume(all) > 0)
        choose_shape(reader, bytes, cursor.shape);
    return cursor;
}

bool box_cursor_find(struct box_cursor *cursor)
{
    struct grid grid;
    if (cursor->index >= grid_over(&grid, &cursor->all, cursor->shape))
        return false;
    grid_cell(&grid, cursor->index, &cursor->box);
    box_intersect(&cursor->box, &cursor->all, &cursor->box);
    return true;
}
