/* Writes an input again as HDF5. */
#include <errno.h>
#include <string.h>

#include "hdf5/library.h"
#include "move/object_builder.h"
#include "move/reference_write.h"
#include "split/file_writer.h"

#define MAX_GATHERED_BYTES (128 * KIB)

struct hdf5_writer {
    struct object_builder builder;
    struct id_table type_paths; /* with the next, the named types that were asked for */
    VEC(struct bytes) types;
    const struct recipe *recipe;

    struct buffer gathered; /* small chunks that are neighbours, and not yet written */
    uint64_t gathered_at;
};

static struct bytes search_named_type(const struct recipe *recipe, const char *path)
{
    AUTO(item_free) struct item item = {0};
    vec_each (line, &recipe->lines) {
        if (bytes_equal(line->name, bytes_of(path, strlen(path) + 1)) && item_decode(line, &item))
            return item.info.type;
    }
    return (struct bytes){0};
}

static struct bytes find_named_type(const void *context, const char *path)
{
    struct hdf5_writer *state = (struct hdf5_writer *)context;
    uint32_t id = id_table_add(&state->type_paths, path, strlen(path));
    if (id >= state->types.count)
        vec_append(&state->types, search_named_type(state->recipe, path));
    return state->types.at[id];
}

static struct object_builder *builder_of(const struct file_writer *writer)
{
    return &((struct hdf5_writer *)writer->state)->builder;
}

/* So that the program that wrote the original, with its HDF5, can read this. */
static H5F_libver_t format_of_superblock(unsigned version)
{
    return version < 2 ? H5F_LIBVER_EARLIEST : version == 2 ? H5F_LIBVER_V18 : H5F_LIBVER_V110;
}

static bool open_file(struct file_writer *writer, const struct item *root, struct error *error)
{
    struct hdf5_writer *state = writer->state = xcalloc(1, sizeof *state);
    state->recipe = writer->recipe;
    hid_t file = object_builder_create_file(
        writer->path, &root->info, format_of_superblock(writer->recipe->superblock_version));
    state->builder =
        (struct object_builder){.file = file, .find_named_type = find_named_type, .context = state};
    return (file >= 0 && write_at(writer->fd, root->info.value.data, root->info.value.size, 0)) ||
           split_cannot_write(writer->label, errno, error);
}

static bool write_gathered(const struct file_writer *writer, struct error *error)
{
    struct hdf5_writer *state = writer->state;
    struct bytes bytes = buffer_bytes(&state->gathered);
    state->gathered.size = 0;
    return write_at(writer->fd, bytes.data, bytes.size, state->gathered_at) ||
           split_cannot_write(writer->label, errno, error);
}

static bool close_file(struct file_writer *writer, bool ok, struct error *error)
{
    struct hdf5_writer *state = writer->state;
    hid_t file = state->builder.file;
    ok = ok && write_gathered(writer, error);
    buffer_free(&state->gathered);
    object_builder_free(&state->builder);
    id_table_free(&state->type_paths);
    free(state->types.at);
    free(state);
    return split_close_hdf5(writer, file, ok, error);
}

static bool create(struct file_writer *writer, const struct item *item, struct error *error)
{
    AUTO_FREE char *missing = pipeline_missing_filter(item->info.filters);
    return split_check_hdf5(writer, item->path,
                            object_builder_create(builder_of(writer), item->path, &item->info,
                                                  missing ? BUILD_OPTIONAL_FILTERS : 0),
                            error);
}

/* Gives values as HDF5 takes them, in the arena; or NULL. */
static void *unpack(const struct file_writer *writer, const struct item *item, hid_t type,
                    uint64_t count, struct bytes packed, struct arena *memory, struct error *error)
{
    void *values = arena_adopt(memory, xcalloc(count, H5Tget_size(type)));
    struct references references = references_unmoved(&builder_of(writer)->file);
    if (packed_decode(type, count, packed, &references, values, memory, error))
        return values;
    error_set(error, "%s: %s: %s", writer->label, item->path, error->text);
    return NULL;
}

static bool write_value(struct file_writer *writer, const struct item *item, struct error *error)
{
    const struct object_info *info = &item->info;
    AUTO(arena_free) struct arena memory = {0};
    AUTO_H5 hid_t type = type_decode(info->type);
    const void *values = unpack(writer, item, type, shape_volume(info->fields.rank, info->dims),
                                info->value, &memory, error);
    return values && split_check_hdf5(writer, item->path,
                                      object_builder_write(builder_of(writer), item->path,
                                                           item->attribute, info, values),
                                      error);
}

static bool write_band(struct file_writer *writer, const struct item *item, const struct box *band,
                       struct buffer *packed, struct error *error)
{
    AUTO(arena_free) struct arena memory = {0};
    AUTO_H5 hid_t type = type_decode(item->info.type);
    const void *values =
        item->info.fields.has_pointers
            ? unpack(writer, item, type, box_volume(band), buffer_bytes(packed), &memory, error)
            : packed->data;
    if (!values)
        return false;
    hid_t dataset = object_builder_open(builder_of(writer), item->path);
    const struct box whole = item_box(item);
    if (box_equal(band, &whole))
        return split_check_hdf5(writer, item->path,
                                H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0,
                                error);
    AUTO_H5 hid_t from = h5_space(band->rank, band->count, 0), to = h5_select(dataset, band);
    return split_check_hdf5(writer, item->path,
                            H5Dwrite(dataset, type, from, to, H5P_DEFAULT, values) >= 0, error);
}

static bool write_chunk(struct file_writer *writer, const struct item *item, const hsize_t *start,
                        const struct stored_chunk *chunk, const void *stored, struct error *error)
{
    hid_t dataset = object_builder_open(builder_of(writer), item->path);
    struct hdf5_writer *state = writer->state;
    struct stored_chunk placed = *chunk;
    if (!split_check_hdf5(writer, item->path, vfd_reserve_chunk(dataset, start, &placed), error))
        return false;
    if (placed.address != state->gathered_at + state->gathered.size ||
        state->gathered.size + placed.size > MAX_GATHERED_BYTES) {
        if (!write_gathered(writer, error))
            return false;
        state->gathered_at = placed.address;
    }
    if (placed.size > MAX_GATHERED_BYTES)
        return write_at(writer->fd, stored, placed.size, placed.address) ||
               split_cannot_write(writer->label, errno, error);
    buffer_append(&state->gathered, stored, placed.size);
    return true;
}

const struct writer_format hdf5_writer = {.open = open_file,
                                          .close = close_file,
                                          .create = create,
                                          .write_value = write_value,
                                          .write_band = write_band,
                                          .write_chunk = write_chunk};
