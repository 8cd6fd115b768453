#include "read/read_queue.h"

#include <errno.h>
#include <string.h>

#include "codec/codec.h"
#include "format/global_heap.h"
#include "read/chunk_shelf.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/id_table.h"
#include "util/text.h"
#include "util/threads.h"

/* Chunks that lie this close together come in one read, up to a size that stays in cache. */
#define MAX_GAP_BYTES (8 * KIB)
#define MAX_RUN_BYTES (256 * KIB)

enum {
    MAX_PENDING = 1 << 16
};

/* What a caller has asked for. It outlives the open dataset, and so has copies of what it needs. */
struct read_request {
    const struct input_file *file;
    char *path;

    unsigned char *values;
    struct flat_read *flat;        /* or NULL */
    struct chunk_witness *witness; /* of a chunk that is read as it is stored; or NULL */

    /* Only if it has chunks to decode. */
    struct box box;
    size_t element_size;
    struct pipeline pipeline;
    hsize_t chunk[MAX_RANK];
    struct grid grid;
    uint64_t chunk_row_bytes; /* of a row of chunks, if the box is a thin band of whole rows */
};

struct pending_chunk {
    const struct read_request *request;
    struct stored_chunk stored;
    uint64_t cell;  /* in the request's grid */
    bool is_cut;    /* by the request's box, so that another request may want the rest */
    bool is_served; /* by an earlier request's decoding of it, or from the shelf */
    struct pending_chunk *next_served;
    struct shelved_chunk *shelved; /* or NULL */
};

/* One read: of a span of a flat array, of neighbouring chunks to decode, or of stored bytes. */
struct read_job {
    const struct read_request *request;
    uint64_t span;
    uint64_t address, size;
    size_t first_chunk, chunk_count;
};

/* Follows the pointers among a request's values, once those have come. */
struct heap_job {
    const struct read_request *request;
    struct element_layout *layout;
    uint64_t count;
    struct vfd_extent heap;
    struct buffer *packed;
};

struct scratch {
    struct codec codec;
    struct buffer stored, chunk;
    struct heap_reader heaps;
};

struct read_queue {
    struct arena requests;
    VEC(struct pending_chunk) chunks;
    VEC(struct read_job) jobs;
    VEC(struct heap_job) heap_jobs;
    struct chunk_shelf shelf;
    unsigned threads;
    struct scratch *scratch; /* by thread */
};

struct read_queue *read_queue_new(unsigned threads)
{
    struct read_queue *queue = xcalloc(1, sizeof *queue);
    queue->threads = threads;
    queue->scratch = xcalloc(threads, sizeof *queue->scratch);
    return queue;
}

void read_queue_shelve(struct read_queue *queue, const char *folder, uint64_t band_bytes)
{
    queue->shelf = (struct chunk_shelf){.folder = folder, .band_bytes = band_bytes};
}

void read_queue_free(struct read_queue *queue)
{
    for (unsigned i = 0; i < queue->threads; i++) {
        codec_free(&queue->scratch[i].codec);
        buffer_free(&queue->scratch[i].stored);
        buffer_free(&queue->scratch[i].chunk);
        heap_reader_free(&queue->scratch[i].heaps);
    }
    arena_free(&queue->requests);
    free(queue->chunks.at);
    free(queue->jobs.at);
    free(queue->heap_jobs.at);
    chunk_shelf_free(&queue->shelf);
    free(queue->scratch);
    free(queue);
}

static bool fetch(const struct chunk_shelf *shelf, const struct pending_chunk *first,
                  struct scratch *scratch)
{
    for (const struct pending_chunk *pending = first; pending; pending = pending->next_served) {
        const struct read_request *request = pending->request;
        struct box chunk, both;
        grid_cell(&request->grid, pending->cell, &chunk);
        box_intersect(&chunk, &request->box, &both);
        uint64_t row_bytes = box_volume(&chunk) / chunk.count[0] * request->element_size;
        size_t size = both.count[0] * row_bytes;
        if (!chunk_shelf_get(shelf, first->shelved, (both.start[0] - chunk.start[0]) * row_bytes,
                             size, buffer_resize(&scratch->chunk, size)))
            return false;
        chunk.start[0] = both.start[0];
        chunk.count[0] = both.count[0];
        box_copy(request->values, &request->box, scratch->chunk.data, &chunk,
                 request->element_size);
    }
    return true;
}

static bool decode(const struct chunk_shelf *shelf, const struct pending_chunk *pending,
                   struct bytes stored, struct scratch *scratch, struct error *error)
{
    const struct read_request *request = pending->request;
    struct box chunk;
    grid_cell(&request->grid, pending->cell, &chunk);
    size_t size = box_volume(&chunk) * request->element_size;
    bool in_place =
        !request->witness && !pending->is_cut && box_is_contiguous(&chunk, &request->box);
    unsigned char *to =
        in_place ? request->values + box_index(&request->box, chunk.start) * request->element_size
                 : buffer_resize(&scratch->chunk, size);
    if (!codec_decode(&scratch->codec, &request->pipeline, pending->stored.filter_mask, stored, to,
                      size)) {
        AUTO_FREE char *start = shape_text(chunk.rank, chunk.start);
        AUTO_FREE char *reason = text_format("the chunk at %s is damaged", start);
        return input_file_cannot_read(request->file, request->path, ERROR_OTHER, reason, error);
    }
    if (request->witness) {
        request->witness->see(request->witness, stored, to);
        return true;
    }
    if (pending->shelved)
        chunk_shelf_put(shelf, pending->shelved, bytes_of(to, size));
    for (; pending && !in_place; pending = pending->next_served)
        box_copy(pending->request->values, &pending->request->box, to, &chunk,
                 request->element_size);
    return true;
}

static bool run_job(void *context, size_t index, unsigned thread, struct error *error)
{
    const struct read_queue *queue = context;
    const struct read_job *job = &queue->jobs.at[index];
    const struct read_request *request = job->request;
    struct scratch *scratch = &queue->scratch[thread];
    if (request->flat)
        return flat_read_span(request->flat, job->span, request->file->fd, &scratch->stored,
                              request->values) ||
               input_file_read_failed(request->file, request->path, errno, error);
    size_t served = 0;
    for (size_t i = 0; i < job->chunk_count; i++) {
        struct pending_chunk *chunk = &queue->chunks.at[job->first_chunk + i];
        chunk->is_served |= chunk->shelved && fetch(&queue->shelf, chunk, scratch);
        served += chunk->is_served;
    }
    if (served && served == job->chunk_count)
        return true;
    bool is_kept = !job->chunk_count || request->witness;
    unsigned char *to = is_kept ? request->values : buffer_resize(&scratch->stored, job->size);
    if (!read_at(request->file->fd, to, job->size, job->address))
        return input_file_read_failed(request->file, request->path, errno, error);
    for (size_t i = 0; i < job->chunk_count; i++) {
        const struct pending_chunk *chunk = &queue->chunks.at[job->first_chunk + i];
        struct bytes stored = {.data = to + (chunk->stored.address - job->address),
                               .size = chunk->stored.size};
        if (!chunk->is_served && !decode(&queue->shelf, chunk, stored, scratch, error))
            return false;
    }
    return true;
}

/* In a damaged file, one address may stand for several chunks. */
static bool is_same_chunk(const struct pending_chunk *a, const struct pending_chunk *b)
{
    struct box left, right;
    grid_cell(&a->request->grid, a->cell, &left);
    grid_cell(&b->request->grid, b->cell, &right);
    return text_equal(a->request->path, b->request->path) && box_equal(&left, &right);
}

static struct shelved_chunk *find_on_shelf(struct chunk_shelf *shelf,
                                           const struct pending_chunk *chunk)
{
    const struct read_request *request = chunk->request;
    uint64_t size = shape_volume(request->box.rank, request->chunk) * request->element_size;
    const uint64_t key[] = {request->file->number, chunk->stored.address, chunk->stored.size, size};
    return chunk_shelf_find(shelf, bytes_of(key, sizeof key), size, request->chunk_row_bytes);
}

/* A chunk that lies across several boxes is decoded once for them all. */
static void share_cut_chunks(struct read_queue *queue)
{
    AUTO(id_table_free) struct id_table places = {0};
    AUTO_VEC VEC(struct pending_chunk *) firsts = {0};
    vec_each (job, &queue->jobs) {
        for (size_t i = 0; i < job->chunk_count; i++) {
            struct pending_chunk *chunk = &queue->chunks.at[job->first_chunk + i];
            if (!chunk->is_cut)
                continue;
            const uint64_t place[] = {job->request->file->number, chunk->stored.address};
            uint32_t id = id_table_add(&places, place, sizeof place);
            if (id >= firsts.count) {
                vec_append(&firsts, chunk);
                chunk->shelved = find_on_shelf(&queue->shelf, chunk);
            } else if (is_same_chunk(firsts.at[id], chunk)) {
                chunk->is_served = true;
                chunk->next_served = firsts.at[id]->next_served;
                firsts.at[id]->next_served = chunk;
            }
        }
    }
}

static bool run_jobs(struct read_queue *queue, bool ok, struct error *error)
{
    share_cut_chunks(queue);
    ok = ok && parallel_for(queue->threads, queue->jobs.count, run_job, queue, error);
    queue->jobs.count = queue->chunks.count = 0;
    chunk_shelf_tidy(&queue->shelf);
    return ok;
}

static bool run_heap_job(void *context, size_t index, unsigned thread, struct error *error)
{
    const struct read_queue *queue = context;
    const struct heap_job *job = &queue->heap_jobs.at[index];
    const struct read_request *request = job->request;
    struct heap_reader *heaps = &queue->scratch[thread].heaps;
    heap_reader_use(heaps, job->heap);
    if (heap_read(heaps, job->layout, job->count, request->values, job->packed))
        return true;
    if (errno)
        return input_file_read_failed(request->file, request->path, errno, error);
    return input_file_cannot_read(request->file, request->path, ERROR_OTHER,
                                  "the heap that holds its values is damaged", error);
}

bool read_queue_finish(struct read_queue *queue, bool ok, struct error *error)
{
    ok = run_jobs(queue, ok, error) &&
         parallel_for(queue->threads, queue->heap_jobs.count, run_heap_job, queue, error);
    vec_each (job, &queue->heap_jobs)
        element_layout_free(&job->layout);
    queue->heap_jobs.count = 0;
    arena_free(&queue->requests);
    return ok;
}

static struct read_request *new_request(struct read_queue *queue,
                                        const struct input_dataset *dataset, void *values)
{
    struct read_request *request = arena_adopt(&queue->requests, xmalloc(sizeof *request));
    request->file = dataset->file;
    request->path = arena_adopt(&queue->requests, xstrdup(dataset->path));
    request->values = values;
    request->flat = NULL;
    request->witness = NULL;
    return request;
}

void read_queue_add_stored(struct read_queue *queue, const struct input_dataset *dataset,
                           const struct stored_chunk *chunk, void *stored)
{
    const struct read_request *request = new_request(queue, dataset, stored);
    vec_append(
        &queue->jobs,
        (struct read_job){.request = request, .address = chunk->address, .size = chunk->size});
}

static bool extend_job(struct read_job *job, const struct read_request *request,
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

static void add_chunk(struct read_queue *queue, const struct read_request *request,
                      struct pending_chunk chunk)
{
    if (!queue->jobs.count || !extend_job(vec_last(&queue->jobs), request, &chunk.stored))
        vec_append(&queue->jobs, (struct read_job){.request = request,
                                                   .address = chunk.stored.address,
                                                   .size = chunk.stored.size,
                                                   .first_chunk = queue->chunks.count,
                                                   .chunk_count = 1});
    vec_append(&queue->chunks, chunk);
}

/* Returns how many chunks the box touches. */
static uint64_t prepare_decoding(struct read_request *request, const struct object_info *info,
                                 const struct box *box, size_t element_size)
{
    box_set(&request->box, box->rank, box->start, box->count);
    request->element_size = element_size;
    request->pipeline = pipeline_of(info->filters, element_size);
    memcpy(request->chunk, info->chunk, (size_t)info->fields.rank * sizeof(hsize_t));
    uint64_t width = shape_volume(box->rank - 1, box->count + 1);
    bool is_thin_band = box->rank > 1 && width == shape_volume(box->rank - 1, info->dims + 1) &&
                        box->count[0] < info->chunk[0] / 2;
    request->chunk_row_bytes =
        is_thin_band
            ? saturating_multiply(min_u64(info->chunk[0], info->dims[0]), width * element_size)
            : 0;
    return grid_over(&request->grid, &request->box, request->chunk);
}

void read_queue_add_witnessed(struct read_queue *queue, const struct input_dataset *dataset,
                              const hsize_t *start, const struct stored_chunk *chunk, void *stored,
                              struct chunk_witness *witness)
{
    const struct object_info *info = &dataset->description.info;
    struct read_request *request = new_request(queue, dataset, stored);
    struct box box;
    box_set(&box, info->fields.rank, start, info->chunk);
    prepare_decoding(request, info, &box, info->fields.element_size);
    request->witness = witness;
    add_chunk(queue, request, (struct pending_chunk){.request = request, .stored = *chunk});
}

static enum read_queue_result add_chunks(struct read_queue *queue, struct input_dataset *dataset,
                                         struct read_request *request, const struct box *box,
                                         size_t element_size, struct error *error)
{
    uint64_t count = prepare_decoding(request, &dataset->description.info, box, element_size);
    for (uint64_t cell = 0; cell < count; cell++) {
        struct box chunk, both;
        grid_cell(&request->grid, cell, &chunk);
        box_intersect(&chunk, &request->box, &both);
        struct pending_chunk pending = {
            .request = request, .cell = cell, .is_cut = !box_equal(&both, &chunk)};
        if (!dataset->file->format->locate_chunk(dataset, chunk.start, &pending.stored) ||
            !codec_decodes(&request->pipeline, pending.stored.filter_mask)) {
            while (queue->jobs.count && vec_last(&queue->jobs)->request == request)
                queue->jobs.count--;
            return READ_DECLINED;
        }
        add_chunk(queue, request, pending);
        if (queue->chunks.count == MAX_PENDING && !run_jobs(queue, true, error))
            return READ_FAILED;
    }
    return READ_QUEUED;
}

static enum read_queue_result add_request(struct read_queue *queue, struct input_dataset *dataset,
                                          struct read_request *request, const struct box *box,
                                          size_t element_size, struct error *error)
{
    const struct description *description = &dataset->description;
    if (description->info.chunk)
        return add_chunks(queue, dataset, request, box, element_size, error);

    struct flat_array array;
    if (!description->is_contiguous ||
        !dataset->file->format->locate_values(dataset, element_size, &array))
        return READ_DECLINED;
    request->flat = arena_adopt(&queue->requests, xmalloc(sizeof *request->flat));
    flat_read_plan(request->flat, &array, description->dims, element_size, box);
    for (uint64_t span = 0; span < request->flat->span_count; span++) {
        vec_append(&queue->jobs, (struct read_job){.request = request, .span = span});
        if (queue->jobs.count >= MAX_PENDING && !run_jobs(queue, true, error))
            return READ_FAILED;
    }
    return READ_QUEUED;
}

enum read_queue_result read_queue_add_box(struct read_queue *queue, struct input_dataset *dataset,
                                          const struct box *box, void *values, struct error *error)
{
    const struct object_info *info = &dataset->description.info;
    if (info->chunk && !info->fields.chunks_direct)
        return READ_DECLINED;
    return add_request(queue, dataset, new_request(queue, dataset, values), box,
                       info->fields.element_size, error);
}

enum read_queue_result read_queue_add_packed(struct read_queue *queue,
                                             struct input_dataset *dataset, const struct box *box,
                                             struct buffer *packed, struct error *error)
{
    const struct input_format *format = dataset->file->format;
    struct heap_job job = {.count = box_volume(box), .packed = packed};
    AUTO_LAYOUT struct element_layout *layout =
        element_layout_decode(dataset->description.info.type);
    if (box->rank <= 0 || layout->has_references || !format->locate_heap ||
        !format->locate_heap(dataset, layout->stored_size, &job.heap))
        return READ_DECLINED;
    void *stored = arena_adopt(&queue->requests, xmalloc(job.count * layout->stored_size));
    struct read_request *request = new_request(queue, dataset, stored);
    enum read_queue_result result =
        add_request(queue, dataset, request, box, layout->stored_size, error);
    if (result == READ_QUEUED) {
        job.request = request;
        job.layout = layout;
        layout = NULL;
        vec_append(&queue->heap_jobs, job);
    }
    return result;
}
