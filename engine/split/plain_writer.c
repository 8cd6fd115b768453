#include "split/plain_writer.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "codec/filters.h"
#include "format/earliest_header.h"
#include "format/global_heap.h"
#include "format/header_writer.h"
#include "hdf5/library.h"
#include "move/object_builder.h"
#include "move/prototypes.h"
#include "read/flat_array.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/paths.h"

#define MAX_UNWRITTEN_BYTES (128 * KIB)

/* An object's header and an array's index are held in memory until they are complete. */
enum {
    MAX_ATTRIBUTES = 1024,
    MAX_CHUNKS = 1 << 16,
};

/* An object whose header is still to be written. */
struct open_object {
    const char *path;
    struct earliest_header header;
    VEC(struct symbol) members;
};

struct plain_writer {
    struct prototypes prototypes;
    struct heap_writer heaps;
    struct buffer heap_bytes; /* of all attributes and scalars; they follow the superblock */
    struct buffer value;

    VEC(struct open_object) groups; /* from the root down to the latest */
    struct open_object dataset;     /* its path is NULL if none is being written */
    struct chunk_grid grid;         /* of that dataset; of rank 0 if it is unchunked */
    index_entry_list chunks;
    haddr_t values;
    uint64_t value_bytes;

    uint64_t base;
    haddr_t written;         /* the end of what is in the file */
    struct buffer unwritten; /* what comes after that */
};

static uint64_t element_count(const struct object_info *info)
{
    return shape_volume(info->fields.rank, info->dims);
}

static bool is_plain_array(const struct item *item)
{
    const struct object_info *info = &item->info;
    const struct box whole = item_box(item);
    return !info->fields.has_pointers &&
           pipeline_of(info->filters, info->fields.element_size).is_builtin &&
           (!info->chunk || grid_over(&(struct grid){0}, &whole, info->chunk) <= MAX_CHUNKS);
}

static bool is_plain(const struct item *item)
{
    const struct object_info *info = &item->info;
    const struct object_fields *fields = &info->fields;
    if (info->comment || info->type_path || fields->name_is_utf8 || fields->link_order ||
        fields->attribute_order || fields->is_compact || item_has_references(item))
        return false;
    if (item->attribute) {
        /* A pointer takes twice its size in a file. Half a message leaves room for the rest. */
        uint64_t size = 2 * element_count(info) * fields->element_size;
        return size + info->type.size + strlen(item->attribute) < MAX_MESSAGE_BYTES / 2;
    }
    if (fields->kind != KIND_DATASET)
        return fields->kind == KIND_GROUP;
    return info_is_value(info) ? !fields->has_pointers || !info->fill.size : is_plain_array(item);
}

bool plain_writer_suits(const struct recipe *recipe)
{
    if (recipe->superblock_version > 1)
        return false;
    AUTO(item_free) struct item item = {0};
    size_t attributes = 0;
    vec_each (line, &recipe->lines) {
        if (!item_decode(line, &item) || !is_plain(&item))
            return false;
        attributes = item.attribute ? attributes + 1 : 0;
        if (attributes > MAX_ATTRIBUTES)
            return false;
    }
    return true;
}

/* Measures the heaps, and has HDF5 make the prototypes in the file, which is then overwritten. */
static bool survey(struct file_writer *writer, hid_t file, struct error *error)
{
    struct plain_writer *plain = writer->state;
    AUTO(object_builder_free) struct object_builder builder = {.file = file};
    AUTO(item_free) struct item item = {0};
    vec_each (line, &writer->recipe->lines) {
        if (!item_decode(line, &item) || item.info.fields.kind == KIND_GROUP)
            continue;
        uint32_t kind = prototypes_add(&plain->prototypes, &builder, &item.info, 0);
        if (kind == NOT_FOUND)
            return split_check_hdf5(writer, item.path, false, error);
        if (info_is_value(&item.info))
            heap_write(&plain->heaps, plain->prototypes.all.at[kind].element,
                       element_count(&item.info), &item.info.value, NULL);
    }
    return true;
}

static bool open_file(struct file_writer *writer, const struct item *root, struct error *error)
{
    struct plain_writer *plain = writer->state = xcalloc(1, sizeof *plain);
    hid_t file = object_builder_create_file(writer->path, &root->info, H5F_LIBVER_EARLIEST);
    if (file < 0)
        return split_cannot_write(writer->label, errno, error);
    bool ok = survey(writer, file, error);
    if (!split_close_hdf5(writer, file, ok, error))
        return false;

    struct bytes user_block = root->info.value;
    uint64_t heap_size = heap_writer_finish(&plain->heaps);
    plain->heaps = (struct heap_writer){.bytes = buffer_resize(&plain->heap_bytes, heap_size),
                                        .address = EARLIEST_SUPERBLOCK_BYTES};
    plain->base = user_block.size;
    plain->written = EARLIEST_SUPERBLOCK_BYTES + heap_size;
    return (prototypes_read(&plain->prototypes, writer->path, plain->base) &&
            write_at(writer->fd, user_block.data, user_block.size, 0)) ||
           split_cannot_write(writer->label, errno, error);
}

static haddr_t next_address(const struct plain_writer *plain)
{
    return plain->written + plain->unwritten.size;
}

static bool write_next(struct file_writer *writer, struct bytes bytes, struct error *error)
{
    struct plain_writer *plain = writer->state;
    uint64_t offset = plain->base + plain->written;
    plain->written += bytes.size;
    return write_at(writer->fd, bytes.data, bytes.size, offset) ||
           split_cannot_write(writer->label, errno, error);
}

static bool flush(struct file_writer *writer, struct error *error)
{
    struct plain_writer *plain = writer->state;
    struct bytes bytes = buffer_bytes(&plain->unwritten);
    plain->unwritten.size = 0;
    return write_next(writer, bytes, error);
}

static bool append(struct file_writer *writer, struct bytes bytes, struct error *error)
{
    struct plain_writer *plain = writer->state;
    if (plain->unwritten.size + bytes.size > MAX_UNWRITTEN_BYTES && !flush(writer, error))
        return false;
    if (bytes.size > MAX_UNWRITTEN_BYTES)
        return write_next(writer, bytes, error);
    buffer_append(&plain->unwritten, bytes.data, bytes.size);
    return true;
}

/* Writes its header, and enters it in the latest group. */
static void finish_object(struct plain_writer *plain, struct open_object *object,
                          struct symbol *symbol)
{
    symbol->name = path_name(object->path);
    symbol->header = next_address(plain);
    earliest_header_finish(&object->header, &plain->unwritten);
    if (plain->groups.count)
        vec_append(&vec_last(&plain->groups)->members, *symbol);
    object->path = NULL;
}

static void finish_dataset(struct plain_writer *plain)
{
    if (!plain->dataset.path)
        return;
    struct earliest_header *header = &plain->dataset.header;
    if (plain->grid.rank)
        earliest_add_chunked(
            header, &plain->grid,
            put_chunk_btree(&plain->grid, &plain->chunks, plain->written, &plain->unwritten));
    else
        earliest_add_contiguous(header, plain->values, plain->value_bytes);
    finish_object(plain, &plain->dataset, &(struct symbol){0});
}

static void open_object_free(struct open_object *object)
{
    earliest_header_free(&object->header);
    free(object->members.at);
}

static struct symbol finish_group(struct plain_writer *plain)
{
    AUTO(open_object_free) struct open_object group = plain->groups.at[--plain->groups.count];
    struct symbol symbol = {0};
    put_symbol_table(&symbol, group.members.at, group.members.count, plain->written,
                     &plain->unwritten);
    earliest_add_symbol_table(&group.header, &symbol);
    finish_object(plain, &group, &symbol);
    return symbol;
}

static bool finish_file(struct file_writer *writer, struct error *error)
{
    struct plain_writer *plain = writer->state;
    struct symbol root = {0};
    finish_dataset(plain);
    while (plain->groups.count)
        root = finish_group(plain);
    if (!flush(writer, error))
        return false;
    heap_writer_finish(&plain->heaps);
    uint64_t end = plain->base + plain->written;
    AUTO_BUFFER struct buffer start = {0};
    put_earliest_superblock(&start, plain->base, end, &root);
    buffer_append(&start, plain->heap_bytes.data, plain->heap_bytes.size);
    return (write_at(writer->fd, start.data, start.size, plain->base) &&
            ftruncate(writer->fd, (off_t)end) == 0) ||
           split_cannot_write(writer->label, errno, error);
}

static bool close_file(struct file_writer *writer, bool ok, struct error *error)
{
    struct plain_writer *plain = writer->state;
    ok = ok && finish_file(writer, error);
    prototypes_free(&plain->prototypes);
    buffer_free(&plain->heap_bytes);
    buffer_free(&plain->value);
    vec_each (group, &plain->groups)
        open_object_free(group);
    free(plain->groups.at);
    open_object_free(&plain->dataset);
    free(plain->chunks.at);
    buffer_free(&plain->unwritten);
    free(plain);
    return ok;
}

static void find_max_dims(const struct item *item, hsize_t *max_dims)
{
    const struct object_info *info = &item->info;
    uint32_t unlimited = info->chunk ? info->fields.unlimited : 0;
    for (int axis = 0; axis < info->fields.rank; axis++)
        max_dims[axis] = info->max_dims.size     ? item->max_dims[axis]
                         : unlimited >> axis & 1 ? H5S_UNLIMITED
                                                 : info->dims[axis];
}

static void start_dataset(struct plain_writer *plain, const struct item *item)
{
    const struct object_info *info = &item->info;
    const struct prototype *prototype = prototypes_find(&plain->prototypes, info, 0);
    plain->dataset.path = item->path;
    plain->grid.rank = info->chunk ? info->fields.rank : 0;
    plain->grid.element_size = prototype->element->stored_size;
    memcpy(plain->grid.dims, item->dims, sizeof item->dims);
    memcpy(plain->grid.chunk, item->chunk, sizeof item->chunk);
    plain->chunks.count = 0;
    plain->values = HADDR_UNDEF;
    plain->value_bytes = element_count(info) * plain->grid.element_size;

    hsize_t max_dims[MAX_RANK];
    find_max_dims(item, max_dims);
    struct earliest_header *header = &plain->dataset.header;
    earliest_add_dataspace(header, info->fields.rank, info->dims, max_dims);
    earliest_add_message(header, MESSAGE_DATATYPE, prototype->type);
    earliest_add_message(header, MESSAGE_FILL_VALUE, prototype->fill);
    earliest_add_message(header, MESSAGE_FILTERS, prototype->filters);
}

/* Objects come depth first, so those before this one are complete, but for the groups above it. */
static bool create(struct file_writer *writer, const struct item *item, struct error *error)
{
    struct plain_writer *plain = writer->state;
    finish_dataset(plain);
    while (plain->groups.count > 1 && !path_is_inside(item->path, vec_last(&plain->groups)->path))
        finish_group(plain);
    if (item->info.fields.kind == KIND_GROUP)
        vec_append(&plain->groups, (struct open_object){.path = item->path});
    else
        start_dataset(plain, item);
    return plain->unwritten.size < MAX_UNWRITTEN_BYTES || flush(writer, error);
}

static bool write_value(struct file_writer *writer, const struct item *item, struct error *error)
{
    struct plain_writer *plain = writer->state;
    const struct object_info *info = &item->info;
    const struct prototype *prototype = prototypes_find(&plain->prototypes, info, 0);
    uint64_t count = element_count(info);
    struct bytes packed = info->value;
    heap_write(&plain->heaps, prototype->element, count, &packed,
               buffer_resize(&plain->value, count * prototype->element->stored_size));
    if (!item->attribute) {
        plain->values = count ? next_address(plain) : HADDR_UNDEF;
        return append(writer, buffer_bytes(&plain->value), error);
    }
    assert(plain->groups.count);
    struct open_object *owner = plain->dataset.path ? &plain->dataset : vec_last(&plain->groups);
    hsize_t max_dims[MAX_RANK];
    find_max_dims(item, max_dims);
    earliest_add_attribute(&owner->header, item->attribute, prototype->type, info->fields.rank,
                           info->dims, max_dims, buffer_bytes(&plain->value));
    return true;
}

/* For an array that comes in several bands. */
static bool reserve_values(struct file_writer *writer, struct error *error)
{
    struct plain_writer *plain = writer->state;
    if (!flush(writer, error))
        return false;
    plain->values = plain->written;
    plain->written += plain->value_bytes;
    return ftruncate(writer->fd, (off_t)(plain->base + plain->written)) == 0 ||
           split_cannot_write(writer->label, errno, error);
}

static bool write_band(struct file_writer *writer, const struct item *item, const struct box *band,
                       struct buffer *values, struct error *error)
{
    struct plain_writer *plain = writer->state;
    if (values->size == plain->value_bytes) {
        plain->values = next_address(plain);
        return append(writer, buffer_bytes(values), error);
    }
    if (plain->values == HADDR_UNDEF && !reserve_values(writer, error))
        return false;
    const struct flat_array array = {.address = plain->base + plain->values,
                                     .row_stride = plain->value_bytes / item->dims[0]};
    return split_write_flat(writer, item, &array, band, values, error);
}

static bool write_chunk(struct file_writer *writer, const struct item *item, const hsize_t *start,
                        const struct stored_chunk *chunk, const void *stored, struct error *error)
{
    (void)item;
    struct plain_writer *plain = writer->state;
    struct index_entry entry = {.position = chunk_grid_position(&plain->grid, start),
                                .chunk = *chunk};
    entry.chunk.address = next_address(plain);
    vec_append(&plain->chunks, entry);
    return append(writer, bytes_of(stored, chunk->size), error);
}

const struct writer_format plain_writer = {.open = open_file,
                                           .close = close_file,
                                           .create = create,
                                           .write_value = write_value,
                                           .write_band = write_band,
                                           .write_chunk = write_chunk};
