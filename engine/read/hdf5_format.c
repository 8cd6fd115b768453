/* HDF5 as an input format. The library opens a dataset only if its header does not tell enough. */
#include <string.h>

#include "codec/filters.h"
#include "format/chunk_btree.h"
#include "format/chunk_index.h"
#include "hdf5/library.h"
#include "hdf5/type_convert.h"
#include "read/hdf5_catalog.h"
#include "read/header_cache.h"
#include "read/input_format.h"
#include "read/inspect.h"
#include "read/reference_read.h"
#include "util/arith.h"
#include "util/text.h"

struct hdf5_dataset {
    struct hdf5_file *file;
    struct hdf5_object object;
    struct object_header header;
    struct chunk_btree tree;
};

static hid_t id_of(struct input_dataset *dataset)
{
    struct hdf5_object *object = &((struct hdf5_dataset *)dataset->state)->object;
    if (!object->id && object->header->kind != HEADER_DATASET)
        object->id = H5Dopen2(object->near, dataset->path, H5P_DEFAULT);
    return hdf5_object_id(object);
}

static bool describe(struct input_dataset *dataset)
{
    struct hdf5_dataset *state = dataset->state;
    struct description *description = &dataset->description;
    description_reset(description, &(struct object_info){.fields.kind = KIND_DATASET});
    if (inspect_header(description, state->file, &state->header))
        return true;
    hid_t id = id_of(dataset);
    if (id < 0)
        return false;
    description->info.linked_from = hdf5_file_holds(state->file, id) ? NULL : "";
    if (!inspect_array(description, state->file, id))
        return false;
    if (!inspect_storage(description, state->file, id))
        return false;
    header_cache_add(buffer_bytes(&state->header.key), description);
    return true;
}

static bool open_dataset(struct input_dataset *dataset, struct error *error)
{
    struct hdf5_file *file = dataset->file->state;
    struct hdf5_dataset *state = xmalloc(sizeof *state);
    *state = (struct hdf5_dataset){
        .file = file,
        .object = {.near = file->id,
                   .raw = file->raw,
                   .address = directory_find(&file->directory, dataset->path)}};
    dataset->state = state;
    hdf5_object_read(&state->object, &state->header);
    if (!describe(dataset) || vfd_ran_short()) {
        struct h5_failure failure = h5_failure();
        return input_file_cannot_read(dataset->file, dataset->path, failure.code, failure.reason,
                                      error);
    }
    const struct storage *storage = &state->header.storage;
    bool has_tree = storage->layout == H5D_CHUNKED && storage->index == INDEX_BTREE;
    chunk_btree_open(&state->tree, file->raw, has_tree ? storage->address : HADDR_UNDEF,
                     dataset->description.info.fields.rank);
    return true;
}

static void close_dataset(struct input_dataset *dataset)
{
    struct hdf5_dataset *state = dataset->state;
    hdf5_object_close(&state->object);
    object_header_free(&state->header);
    chunk_btree_free(&state->tree);
    free(state);
}

/* Neither a missing plugin nor a value that does not fit is damage. */
static bool explain_failure(const struct input_dataset *dataset, struct error *error)
{
    const char *label = dataset->file->input->label;
    struct h5_failure failure = h5_failure();
    AUTO_FREE char *reason = xstrdup(failure.reason); /* the search for a plugin may fail too */
    AUTO_FREE char *missing = pipeline_missing_filter(dataset->description.info.filters);
    if (missing)
        return fail(error,
                    "%s: %s is stored under %s, whose plugin is missing; install it and name its "
                    "folder in HDF5_PLUGIN_PATH",
                    label, dataset->path, missing);
    if (failure.code != ERROR_UNCONVERTED)
        return input_file_cannot_read(dataset->file, dataset->path, failure.code, reason, error);
    return input_file_cannot_convert(dataset->file, dataset->path, error);
}

static bool read_as(struct input_dataset *dataset, const struct box *box, hid_t type, void *values,
                    struct error *error)
{
    hid_t id = id_of(dataset);
    AUTO_H5 hid_t from = box->rank > 0 ? h5_select(id, box) : H5Dget_space(id);
    AUTO_H5 hid_t to = h5_space(box->rank, box->count, 0);
    if (from < 0 || H5Dread(id, type, to, from, convert_strictly(), values) < 0 || vfd_ran_short())
        return explain_failure(dataset, error);
    return true;
}

static bool read_box(struct input_dataset *dataset, const struct box *box, struct bytes type,
                     void *values, struct error *error)
{
    /* HDF5 leaves padding alone, and unwritten chunks too if the dataset is never filled. */
    AUTO_H5 hid_t wanted = type_decode(type);
    memset(values, 0, box_volume(box) * H5Tget_size(wanted));
    return read_as(dataset, box, wanted, values, error);
}

static bool read_packed(struct input_dataset *dataset, const struct box *box, struct bytes type,
                        struct buffer *packed, struct error *error)
{
    AUTO_H5 hid_t wanted = type_decode(type);
    AUTO_H5 hid_t own = type_decode(dataset->description.info.type);
    AUTO_H5 hid_t asked = type_for_reading(wanted, own);
    AUTO_FREE void *values = xcalloc(box_volume(box), H5Tget_size(wanted));
    if (!read_as(dataset, box, asked, values, error))
        return false;
    struct reference_reader reader = {.file = dataset->file->state, .holder = id_of(dataset)};
    struct references references = references_in(&reader);
    bool ok = packed_encode(wanted, box_volume(box), values, &references, packed, error);
    packed_reclaim(wanted, box_volume(box), values, NULL);
    return ok || fail(error, "%s: %s: %s", dataset->file->input->label, dataset->path, error->text);
}

static bool find_only_chunk(const struct input_dataset *dataset, struct stored_chunk *chunk)
{
    const struct hdf5_dataset *state = dataset->state;
    const struct storage *storage = &state->header.storage;
    const struct description *description = &dataset->description;
    if (storage->layout != H5D_CHUNKED || storage->index != INDEX_SINGLE_CHUNK ||
        storage->size > UINT32_MAX ||
        memcmp(description->dims, description->info.chunk,
               (size_t)description->info.fields.rank * sizeof(hsize_t)) != 0)
        return false;
    *chunk =
        (struct stored_chunk){.size = (uint32_t)storage->size, .filter_mask = storage->filter_mask};
    return vfd_place(state->file->raw, storage->address, storage->size, &chunk->address);
}

static bool locate_chunk(struct input_dataset *dataset, const hsize_t *start,
                         struct stored_chunk *chunk)
{
    struct hdf5_dataset *state = dataset->state;
    bool is_found = chunk_btree_find(&state->tree, start, chunk) ||
                    find_only_chunk(dataset, chunk) ||
                    vfd_locate_chunk(id_of(dataset), start, chunk);
    return is_found && chunk->size <= dataset->file->input->id.size;
}

static uint64_t stored_bytes(struct input_dataset *dataset)
{
    return H5Dget_storage_size(id_of(dataset));
}

static bool locate_values(struct input_dataset *dataset, size_t element_size,
                          struct flat_array *array)
{
    const struct hdf5_dataset *state = dataset->state;
    const struct storage *storage = &state->header.storage;
    const struct description *description = &dataset->description;
    uint64_t size = shape_volume(description->info.fields.rank, description->dims) * element_size;
    *array = (struct flat_array){.row_stride = size / max_u64(1, description->rows)};
    if (storage->layout == H5D_CONTIGUOUS && storage->address != HADDR_UNDEF)
        return storage->size == size &&
               vfd_place(state->file->raw, storage->address, size, &array->address);
    array->address = H5Dget_offset(id_of(dataset));
    return array->address != HADDR_UNDEF && stored_bytes(dataset) == size;
}

static bool locate_heap(struct input_dataset *dataset, size_t element_size, struct vfd_extent *heap)
{
    const struct hdf5_dataset *state = dataset->state;
    const struct storage *storage = &state->header.storage;
    bool is_known = storage->layout == H5D_CHUNKED
                        ? storage->filters_all_chunks && storage->element_size == element_size
                        : storage->layout == H5D_CONTIGUOUS;
    if (is_known)
        *heap = vfd_extent_of(state->file->raw);
    return is_known;
}

/* Adds up their stored bytes. */
static bool list_array(const struct input_dataset *dataset, chunk_starts *starts, uint64_t *bytes)
{
    const struct hdf5_dataset *state = dataset->state;
    const struct storage *storage = &state->header.storage;
    const struct description *description = &dataset->description;
    const struct object_info *info = &description->info;
    hsize_t room[MAX_RANK], start[MAX_RANK];
    for (int axis = 0; axis < info->fields.rank; axis++)
        room[axis] =
            (info->fields.unlimited >> axis & 1 ? description->dims : description->max_dims)[axis];
    struct chunk_index index =
        chunk_index_for(info->fields.rank, room, info->fields.unlimited, info->chunk,
                        storage->element_size, info->filters.size);
    index.address = storage->address;
    const struct index_class *class = chunk_index_class(&index);
    AUTO_VEC index_entry_list entries = {0};
    if (!class || !class->list || !index.positions || !chunk_index_suits(&index, storage) ||
        !class->list(&index, state->file->raw, &entries))
        return false;
    vec_each (entry, &entries) {
        chunk_index_start(&index, info->chunk, entry->position, start);
        for (int axis = 0; axis < index.rank; axis++)
            vec_append(starts, start[axis]);
        *bytes += index.size_width ? entry->chunk.size : storage->chunk_bytes;
    }
    return true;
}

/* What is missed here would be lost, so HDF5 must count the same bytes. */
static bool list_chunks(struct input_dataset *dataset, chunk_starts *starts)
{
    struct hdf5_dataset *state = dataset->state;
    const struct storage *storage = &state->header.storage;
    uint64_t bytes = 0;
    if (storage->layout != H5D_CHUNKED)
        return false;
    bool is_listed =
        storage->address == HADDR_UNDEF ||
        (storage->index == INDEX_BTREE
             ? chunk_btree_list(&state->tree, dataset->description.info.chunk, starts, &bytes)
             : list_array(dataset, starts, &bytes));
    return is_listed && id_of(dataset) >= 0 && bytes == stored_bytes(dataset);
}

const struct input_format hdf5_format = {
    .open = hdf5_file_open,
    .close = hdf5_file_close,
    .catalog = hdf5_catalog,
    .open_dataset = open_dataset,
    .close_dataset = close_dataset,
    .read_box = read_box,
    .read_packed = read_packed,
    .locate_chunk = locate_chunk,
    .locate_values = locate_values,
    .locate_heap = locate_heap,
    .list_chunks = list_chunks,
    .stored_bytes = stored_bytes,
};
