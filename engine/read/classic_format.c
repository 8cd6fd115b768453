/* netCDF-3 as an input format. */
#include <errno.h>
#include <string.h>

#include "hdf5/type_convert.h"
#include "read/classic_catalog.h"
#include "read/input_format.h"
#include "util/arith.h"
#include "util/text.h"

#define FIRST_READ_BYTES (64 * KIB)

struct classic_file {
    struct buffer start;
    struct classic_header header;
};

static void free_file(struct classic_file *file)
{
    classic_header_free(&file->header);
    buffer_free(&file->start);
    free(file);
}

static bool refuse_as_truncated(const struct input_file *owner, struct error *error)
{
    error_set(error, "the file is truncated, after %s; copy or write it again",
              label_bytes(owner->input->id.size).text);
    return input_file_blame(owner, error);
}

/* A header does not say how long it is. */
static bool read_header(const struct input_file *owner, int fd, struct classic_file *file,
                        struct error *error)
{
    uint64_t file_size = owner->input->id.size;
    for (uint64_t wanted = FIRST_READ_BYTES; file->start.size < file_size; wanted *= 4) {
        size_t size = min_u64(wanted, file_size);
        classic_header_free(&file->header);
        if (!read_at(fd, buffer_resize(&file->start, size), size, 0))
            return input_file_cannot_open(owner, errno, error);
        if (classic_header_parse(buffer_bytes(&file->start), file_size, &file->header, error))
            return file->header.end <= file_size || refuse_as_truncated(owner, error);
        if (error->code != ERROR_TRUNCATED) {
            error_set(error, "the file is damaged (%s); copy or write it again", error->text);
            return input_file_blame(owner, error);
        }
    }
    return refuse_as_truncated(owner, error);
}

/*
 * A writer counts its records in the header only when it syncs or closes. Sound files may end in
 * padding or, if they were made in memory, in zeros.
 */
static bool check_finished(const struct input_file *owner, int fd,
                           const struct classic_header *header, struct error *error)
{
    AUTO_BUFFER struct buffer tail = {0};
    uint64_t file_size = header->record_size ? owner->input->id.size : 0;
    bool is_unfinished = header->is_streamed;
    uint64_t at = header->record_size % 4 ? header->end + 3 : round_up(header->end, 4);
    for (; !is_unfinished && at < file_size; at += tail.size) {
        size_t size = min_u64(MIB, file_size - at);
        if (!read_at(fd, buffer_resize(&tail, size), size, at))
            return input_file_cannot_open(owner, errno, error);
        is_unfinished = tail.data[0] || memcmp(tail.data, tail.data + 1, size - 1) != 0;
    }
    if (!is_unfinished)
        return true;
    error_set(
        error,
        "its header does not count all its records, as when its writer was killed or is still "
        "writing; wait for the writer, or take the first %s with --allow-unclosed",
        label_count(header->records, "record").text);
    return input_file_blame(owner, error);
}

static bool open_file(struct input_file *owner, int *fd, bool allow_unclosed, struct error *error)
{
    struct classic_file *file = xcalloc(1, sizeof *file);
    if (!read_header(owner, *fd, file, error) ||
        (!allow_unclosed && !check_finished(owner, *fd, &file->header, error))) {
        free_file(file);
        return false;
    }
    owner->state = file;
    owner->fd = *fd;
    *fd = -1;
    return true;
}

static void close_file(struct input_file *owner)
{
    close_descriptor(&owner->fd);
    free_file(owner->state);
}

static const struct classic_header *header_of(const struct input_file *owner)
{
    return &((const struct classic_file *)owner->state)->header;
}

struct bytes classic_format_header(const struct input_file *owner)
{
    const struct classic_file *file = owner->state;
    return bytes_of(file->start.data, file->header.size);
}

static bool catalog(struct input_file *file, struct catalog_builder *builder, struct error *error)
{
    return classic_catalog(file, header_of(file), builder, error);
}

/* The state of a dataset is its variable; a bare dimension has none. */
static bool open_dataset(struct input_dataset *dataset, struct error *error)
{
    struct classic_object object = classic_find(header_of(dataset->file), dataset->path);
    if (!object.variable && !object.dimension)
        return input_file_cannot_read(dataset->file, dataset->path, ERROR_OTHER,
                                      "there is no such variable", error);
    dataset->state = (void *)object.variable;
    classic_describe(header_of(dataset->file), object, &dataset->description);
    return true;
}

static void close_dataset(struct input_dataset *dataset)
{
    (void)dataset;
}

static bool locate_values(struct input_dataset *dataset, size_t element_size,
                          struct flat_array *array)
{
    (void)element_size;
    *array = classic_locate(header_of(dataset->file), dataset->state, dataset->description.rows);
    return true;
}

static bool read_own_type(struct input_dataset *dataset, const struct box *box,
                          unsigned char *values, struct error *error)
{
    const struct description *description = &dataset->description;
    struct flat_array array;
    struct flat_read read;
    AUTO_BUFFER struct buffer scratch = {0};
    locate_values(dataset, description->info.fields.element_size, &array);
    flat_read_plan(&read, &array, description->dims, description->info.fields.element_size, box);
    for (uint64_t span = 0; span < read.span_count; span++) {
        if (!flat_read_span(&read, span, dataset->file->fd, &scratch, values))
            return input_file_read_failed(dataset->file, dataset->path, errno, error);
    }
    return true;
}

static bool read_packed(struct input_dataset *dataset, const struct box *box, struct bytes type,
                        struct buffer *packed, struct error *error)
{
    const struct object_info *info = &dataset->description.info;
    uint64_t count = box_volume(box);
    AUTO_FREE unsigned char *values = xcalloc(count, info->fields.element_size);
    if (dataset->state && !read_own_type(dataset, box, values, error))
        return false;
    AUTO_H5 hid_t own = type_decode(info->type), wanted = type_decode(type);
    return convert_packed(own, wanted, count, bytes_of(values, count * info->fields.element_size),
                          packed) ||
           input_file_cannot_convert(dataset->file, dataset->path, error);
}

static bool read_box(struct input_dataset *dataset, const struct box *box, struct bytes type,
                     void *values, struct error *error)
{
    AUTO_BUFFER struct buffer packed = {0};
    if (!read_packed(dataset, box, type, &packed, error))
        return false;
    if (packed.size)
        memcpy(values, packed.data, packed.size);
    return true;
}

static bool locate_chunk(struct input_dataset *dataset, const hsize_t *start,
                         struct stored_chunk *chunk)
{
    (void)dataset, (void)start, (void)chunk;
    return false;
}

static uint64_t stored_bytes(struct input_dataset *dataset)
{
    const struct classic_variable *variable = dataset->state;
    if (!variable)
        return 0;
    return variable->size * (variable->has_records ? dataset->description.rows : 1);
}

const struct input_format classic_format = {
    .open = open_file,
    .close = close_file,
    .catalog = catalog,
    .open_dataset = open_dataset,
    .close_dataset = close_dataset,
    .read_box = read_box,
    .read_packed = read_packed,
    .locate_chunk = locate_chunk,
    .locate_values = locate_values,
    .stored_bytes = stored_bytes,
};
