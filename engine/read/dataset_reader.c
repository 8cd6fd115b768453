#include "read/dataset_reader.h"

#include <assert.h>
#include <string.h>
#include <sys/resource.h>

#include "comm/signals.h"
#include "hdf5/packed_values.h"
#include "hdf5/type_convert.h"
#include "util/arith.h"
#include "util/text.h"
#include "util/threads.h"

enum {
    MAX_OPEN_FILES = 16,
    SCALED_AT_ONCE = 1 << 15,
    DESCRIPTORS_PER_FILE = 16, /* of ulimit -n, which leaves most for MPI and for linked files */
    POINTED_TO_FACTOR = 8,     /* the least guess at a value's bytes, per byte of its pointers */
};

struct reader {
    const struct input *inputs;
    const struct rule_set *rules;
    struct input_file files[MAX_OPEN_FILES];
    size_t file_count, file_limit;
    struct input_dataset dataset; /* open if it has a path */
    struct read_queue *queue;
    unsigned threads;

    const struct conversions *conversions;
    struct conversion conversion; /* of the open dataset */
    struct description converted;
    const struct description *seen; /* that, or the dataset's own */
};

struct reader *reader_for_file(const struct input *file, unsigned threads)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    struct reader *reader = xcalloc(1, sizeof *reader);
    reader->inputs = file;
    reader->file_limit =
        max_u64(1, min_u64(MAX_OPEN_FILES, descriptors.rlim_cur / DESCRIPTORS_PER_FILE));
    reader->queue = read_queue_new(threads);
    reader->threads = threads;
    return reader;
}

struct reader *reader_new(const struct input_set *set, const struct rule_set *rules,
                          const struct conversions *conversions, unsigned threads)
{
    struct reader *reader = reader_for_file(set->inputs.at, threads);
    reader->rules = rules;
    reader->conversions = conversions;
    return reader;
}

void reader_shelve(struct reader *reader, const char *folder, uint64_t band_bytes)
{
    read_queue_shelve(reader->queue, folder, band_bytes);
}

static void close_dataset(struct input_dataset *dataset)
{
    if (dataset->path)
        dataset->file->format->close_dataset(dataset);
    free(dataset->path);
    dataset->path = NULL;
}

static void close_files(struct reader *reader)
{
    close_dataset(&reader->dataset);
    while (reader->file_count)
        input_file_close(&reader->files[--reader->file_count]);
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    close_files(reader);
    description_free(&reader->dataset.description);
    description_free(&reader->converted);
    read_queue_free(reader->queue);
    free(reader);
}

bool reader_finish(struct reader *reader, bool ok, struct error *error)
{
    ok = read_queue_finish(reader->queue, ok, error);
    signals_set_current_file(NULL);
    return ok;
}

static struct input_file *open_file(struct reader *reader, uint32_t input, bool allow_unclosed,
                                    struct error *error)
{
    for (size_t i = 0; i < reader->file_count; i++) {
        if (reader->files[i].number == input)
            return &reader->files[i];
    }
    if (reader->file_count == reader->file_limit) {
        if (!reader_finish(reader, true, error))
            return NULL;
        close_files(reader);
    }
    struct input_file *file = &reader->files[reader->file_count];
    *file = (struct input_file){
        .input = &reader->inputs[input], .number = input, .rules = reader->rules};
    if (!input_file_open(file, allow_unclosed, error))
        return NULL;
    reader->file_count++;
    return file;
}

static void find_conversion(struct reader *reader)
{
    const struct input_dataset *dataset = &reader->dataset;
    reader->seen = &dataset->description;
    if (!conversions_find(reader->conversions, dataset->file->number, dataset->path,
                          &reader->conversion))
        return;
    description_borrow(&reader->converted, &reader->seen->info, reader->seen->rows);
    conversion_describe(&reader->conversion, &reader->converted);
    reader->seen = &reader->converted;
}

static bool open_dataset(struct reader *reader, struct input_file *file, const char *path,
                         struct error *error)
{
    struct input_dataset *dataset = &reader->dataset;
    signals_set_current_file(file->input->label);
    if (dataset->file == file && text_equal(dataset->path, path))
        return true;
    close_dataset(dataset);
    dataset->file = file;
    dataset->path = xstrdup(path);
    if (!file->format->open_dataset(dataset, error)) {
        close_dataset(dataset);
        return false;
    }
    find_conversion(reader);
    return true;
}

const struct description *reader_open(struct reader *reader, uint32_t input, const char *path,
                                      struct error *error)
{
    struct input_dataset *dataset = &reader->dataset;
    /* A dataset can hold many descriptors, which the next file may need. */
    if (dataset->path && dataset->file->number != input)
        close_dataset(dataset);
    struct input_file *file = open_file(reader, input, true, error);
    if (!file || !open_dataset(reader, file, path, error))
        return NULL;
    const char *problem = dataset->description.info.problem;
    if (!problem)
        return reader->seen;
    input_file_cannot_read(file, path, ERROR_OTHER, problem, error);
    return NULL;
}

bool reader_probe(struct reader *reader, uint32_t input, const char *path, bool allow_unclosed,
                  const struct description **found, struct error *error)
{
    close_dataset(&reader->dataset);
    struct input_file *file = open_file(reader, input, allow_unclosed, error);
    if (!file)
        return false;
    bool is_open = open_dataset(reader, file, path, error);
    *found = is_open ? reader->seen : NULL;
    return is_open || error->code == ERROR_DAMAGED_INPUT;
}

static const struct input_format *format_of(const struct reader *reader)
{
    assert(reader->dataset.path && !reader->dataset.description.info.problem);
    return reader->dataset.file->format;
}

bool reader_read_values(struct reader *reader, const struct box *box, struct bytes type,
                        struct buffer *packed, struct error *error)
{
    AUTO_H5 hid_t decoded = type_decode(type);
    if (type_has_pointers(decoded))
        return reader_read_packed(reader, box, type, packed, error);
    AUTO_FREE void *values = xmalloc(box_volume(box) * H5Tget_size(decoded));
    if (!reader_read_now(reader, box, type, values, error))
        return false;
    return packed_encode(decoded, box_volume(box), values, NULL, packed, error);
}

bool reader_locate(struct reader *reader, const hsize_t *start, struct stored_chunk *chunk)
{
    return reader->seen != &reader->converted && reader->seen->info.fields.chunks_direct &&
           format_of(reader)->locate_chunk(&reader->dataset, start, chunk);
}

void reader_read_stored(struct reader *reader, const struct stored_chunk *chunk, void *stored)
{
    read_queue_add_stored(reader->queue, &reader->dataset, chunk, stored);
}

void reader_read_witnessed(struct reader *reader, const hsize_t *start,
                           const struct stored_chunk *chunk, void *stored,
                           struct chunk_witness *witness)
{
    read_queue_add_witnessed(reader->queue, &reader->dataset, start, chunk, stored, witness);
}

uint64_t reader_stored_bytes(struct reader *reader)
{
    return format_of(reader)->stored_bytes(&reader->dataset);
}

/* The box as the input has it. */
static struct box stored_box(const struct reader *reader, const struct box *box)
{
    int added = reader->conversion.gains_axis;
    struct box stored;
    box_set(&stored, box->rank - added, box->start + added, box->count + added);
    return stored;
}

static bool read_stored(struct reader *reader, const struct box *wanted, struct bytes type,
                        void *values, struct error *error)
{
    const struct input_format *format = format_of(reader);
    const struct box stored = stored_box(reader, wanted), *box = &stored;
    if (types_are_equal(type, reader->dataset.description.info.type)) {
        enum read_queue_result result =
            read_queue_add_box(reader->queue, &reader->dataset, box, values, error);
        if (result != READ_DECLINED)
            return result == READ_QUEUED;
    }
    return format->read_box(&reader->dataset, box, type, values, error);
}

struct scaling_loop {
    const struct scaling *scaling;
    struct numeric_field from_field, to_field;
    const unsigned char *from;
    unsigned char *to;
    uint64_t count;
};

static bool scale_some(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    const struct scaling_loop *loop = context;
    uint64_t first = index * SCALED_AT_ONCE;
    return scaling_convert(loop->scaling, min_u64(SCALED_AT_ONCE, loop->count - first),
                           &loop->from_field, loop->from + first * loop->from_field.size,
                           &loop->to_field, loop->to + first * loop->to_field.size) ||
           fail(error, "a converted value would equal the one that marks it as missing; write the "
                       "inputs with the same units");
}

static bool blame_conversion(const struct reader *reader, struct error *error)
{
    return fail(error, "%s: %s: %s", reader->dataset.file->input->label, reader->dataset.path,
                error->text);
}

static bool read_scaled(struct reader *reader, const struct box *box, unsigned char *values,
                        struct error *error)
{
    const struct object_info *own = &reader->dataset.description.info;
    AUTO_FREE unsigned char *stored = xmalloc(box_volume(box) * own->fields.element_size);
    if (!reader_finish(reader, read_stored(reader, box, own->type, stored, error), error))
        return false;
    struct scaling_loop loop = {.scaling = &reader->conversion.scaling,
                                .from = stored,
                                .to = values,
                                .count = box_volume(box)};
    AUTO_H5 hid_t from = type_decode(own->type), to = type_decode(reader->conversion.type);
    numeric_field_of(from, 0, &loop.from_field);
    numeric_field_of(to, 0, &loop.to_field);
    return parallel_for(reader->threads, divide_up(loop.count, SCALED_AT_ONCE), scale_some, &loop,
                        error) ||
           blame_conversion(reader, error);
}

static bool read_recoded(struct reader *reader, const struct box *box, unsigned char *values,
                         struct error *error)
{
    if (!reader_finish(reader, read_stored(reader, box, reader->conversion.type, values, error),
                       error))
        return false;
    if (conversion_recode(&reader->conversion, box_volume(box),
                          reader->converted.info.fields.element_size, values))
        return true;
    error_set(error, "it has a code beyond its list of categories; mend that input, or the rule");
    return blame_conversion(reader, error);
}

/* At once, since the values must be there to be changed. */
static bool read_converted(struct reader *reader, const struct box *box, struct bytes type,
                           struct buffer *packed, struct error *error)
{
    const struct conversion *conversion = &reader->conversion;
    AUTO_BUFFER struct buffer result = {0};
    size_t size = box_volume(box) * reader->converted.info.fields.element_size;
    bool ok = true;
    if (conversion->is_replaced)
        conversion_read_replaced(conversion, box, &result);
    else if (conversion->scaling.kind)
        ok = read_scaled(reader, box, buffer_resize(&result, size), error);
    else
        ok = read_recoded(reader, box, buffer_resize(&result, size), error);
    if (!ok)
        return false;
    AUTO_H5 hid_t from = type_decode(conversion->type), to = type_decode(type);
    return convert_packed(from, to, box_volume(box), buffer_bytes(&result), packed) ||
           input_file_cannot_convert(reader->dataset.file, reader->dataset.path, error);
}

bool reader_read(struct reader *reader, const struct box *box, struct bytes type, void *values,
                 struct error *error)
{
    if (!reader->conversion.type.size)
        return read_stored(reader, box, type, values, error);
    AUTO_BUFFER struct buffer packed = {0};
    if (!read_converted(reader, box, type, &packed, error))
        return false;
    if (packed.size)
        memcpy(values, packed.data, packed.size);
    return true;
}

bool reader_read_now(struct reader *reader, const struct box *box, struct bytes type, void *values,
                     struct error *error)
{
    bool ok = reader_read(reader, box, type, values, error);
    return reader_finish(reader, ok, error);
}

bool reader_read_packed_later(struct reader *reader, const struct box *box, struct bytes type,
                              struct buffer *packed, struct error *error)
{
    if (reader->conversion.type.size)
        return read_converted(reader, box, type, packed, error);
    const struct object_info *own = &reader->dataset.description.info;
    struct box stored = stored_box(reader, box);
    if (own->fields.has_pointers && types_are_equal(type, own->type)) {
        enum read_queue_result result =
            read_queue_add_packed(reader->queue, &reader->dataset, &stored, packed, error);
        if (result != READ_DECLINED)
            return result == READ_QUEUED;
    }
    return format_of(reader)->read_packed(&reader->dataset, &stored, type, packed, error);
}

bool reader_read_packed(struct reader *reader, const struct box *box, struct bytes type,
                        struct buffer *packed, struct error *error)
{
    bool ok = reader_read_packed_later(reader, box, type, packed, error);
    return read_queue_finish(reader->queue, ok, error);
}

/* The first chunk that is not among those, in row-major order. They must not be all. */
static void find_unwritten(const struct description *description, const chunk_starts *starts,
                           struct box *chunk)
{
    size_t rank = (size_t)description->info.fields.rank;
    AUTO(id_table_free) struct id_table written = {0};
    for (size_t at = 0; at < starts->count; at += rank)
        id_table_add(&written, starts->at + at, rank * sizeof(hsize_t));
    struct grid grid;
    box_set(chunk, (int)rank, NULL, description->dims);
    grid_over(&grid, chunk, description->info.chunk);
    for (uint64_t i = 0;
         i == 0 || id_table_find(&written, chunk->start, rank * sizeof(hsize_t)) != NOT_FOUND; i++)
        grid_cell(&grid, i, chunk);
}

bool reader_list_sparse(struct reader *reader, struct bytes type, chunk_starts *starts,
                        void *unwritten)
{
    const struct description *description = reader->seen;
    const struct object_fields *fields = &description->info.fields;
    struct box box;
    struct grid grid;
    box_set(&box, fields->rank, NULL, description->dims);
    if (description == &reader->converted || !fields->chunks_direct ||
        !format_of(reader)->list_chunks(&reader->dataset, starts) ||
        starts->count / (size_t)fields->rank >= grid_over(&grid, &box, description->info.chunk))
        return false;
    /* It need not be the fill value: a dataset may be set never to fill. */
    find_unwritten(description, starts, &box);
    for (int axis = 0; axis < box.rank; axis++)
        box.count[axis] = 1;
    return format_of(reader)->read_box(&reader->dataset, &box, type, unwritten, &(struct error){0});
}

void reader_choose_shape(const struct object_info *info, uint64_t file_size, uint64_t bytes,
                         hsize_t *shape)
{
    int rank = info->fields.rank;
    uint64_t estimated_bytes = info->fields.element_size;
    if (info->fields.has_pointers)
        estimated_bytes = max_u64(POINTED_TO_FACTOR * estimated_bytes,
                                  file_size / max_u64(1, shape_volume(rank, info->dims)));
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
        reader_choose_shape(&reader->seen->info, reader->dataset.file->input->id.size, bytes,
                            cursor.shape);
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
