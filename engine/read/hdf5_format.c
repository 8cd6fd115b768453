/* HDF5 as an input format. The library opens a dataset only if its header does not tell enough. */
#include <string.h>

#include "codec/filters.h"
#include "hdf5/chunk_btree.h"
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
    hid_t id; /* negative until HDF5 is needed */
    struct object_header header;
    struct chunk_btree tree;
};

static hid_t id_of(struct input_dataset *dataset)
{
    struct hdf5_dataset *state = dataset->state;
    if (state->id < 0)
        state->id = H5Dopen2(state->file->id, dataset->path, H5P_DEFAULT);
    return state->id;
}

static bool describe(struct input_dataset *dataset)
{
    struct hdf5_dataset *state = dataset->state;
    struct description *description = &dataset->description;
    description_reset(description, &(struct object_info){.fields.kind = KIND_DATASET});
    if (header_cache_find(&state->header, description))
        return true;
    hid_t id = id_of(dataset);
    if (id < 0)
        return false;
    description->info.linked_from = hdf5_file_holds(state->file, id) ? NULL : "";
    if (!inspect_array(description, state->file, id))
        return false;
    if (!inspect_storage(description, state->file, id))
        return false;
    header_cache_add(&state->header, description);
    return true;
}

static bool open_dataset(struct input_dataset *dataset, struct error *error)
{
    struct hdf5_file *file = dataset->file->state;
    struct hdf5_dataset *state = xmalloc(sizeof *state);
    *state = (struct hdf5_dataset){.file = file, .id = H5I_INVALID_HID};
    dataset->state = state;
    object_header_read(file->raw, hdf5_file_address_of(file, dataset->path), &state->header);
    if (!describe(dataset) || vfd_ran_short()) {
        struct h5_failure failure = h5_failure();
        return input_file_cannot_read(dataset->file, dataset->path, failure.code, failure.reason,
                                      error);
    }
    chunk_btree_open(&state->tree, file->raw, state->header.chunk_btree,
                     dataset->description.info.fields.rank);
    return true;
}

static void close_dataset(struct input_dataset *dataset)
{
    struct hdf5_dataset *state = dataset->state;
    h5_release(&state->id);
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

static bool locate_chunk(struct input_dataset *dataset, const hsize_t *start,
                         struct stored_chunk *chunk)
{
    struct hdf5_dataset *state = dataset->state;
    if (!dataset->description.info.fields.chunks_direct)
        return false;
    bool is_found = chunk_btree_find(&state->tree, start, chunk);
    if (!is_found)
        is_found = vfd_locate_chunk(id_of(dataset), start, chunk);
    return is_found && chunk->size <= dataset->file->input->id.size;
}

static uint64_t stored_bytes(struct input_dataset *dataset)
{
    return H5Dget_storage_size(id_of(dataset));
}

static bool locate_values(struct input_dataset *dataset, struct flat_array *array)
{
    const struct hdf5_dataset *state = dataset->state;
    const struct object_header *header = &state->header;
    const struct object_fields *fields = &dataset->description.info.fields;
    uint64_t size = shape_volume(fields->rank, dataset->description.dims) * fields->element_size;
    *array = (struct flat_array){.row_stride = size / max_u64(1, dataset->description.rows)};
    if (header->values != HADDR_UNDEF)
        return header->values_size == size &&
               vfd_place(state->file->raw, header->values, size, &array->address);
    array->address = H5Dget_offset(id_of(dataset));
    return array->address != HADDR_UNDEF && stored_bytes(dataset) == size;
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
    .stored_bytes = stored_bytes,
};
