#include "read/inspect.h"

#include <string.h>

#include "codec/filters.h"
#include "read/external_data.h"
#include "read/header_cache.h"
#include "read/reference_read.h"
#include "read/size_limits.h"
#include "util/arith.h"
#include "util/text.h"

/* Keeps the first. Returns true, since the file could be read. */
static bool note_problem(struct description *description, char *problem)
{
    arena_adopt(&description->texts, problem);
    description->info.problem = description->info.problem ? description->info.problem : problem;
    return true;
}

static bool is_attribute(const struct description *description)
{
    return description->info.fields.kind == KIND_ATTRIBUTE;
}

static bool describe_type(struct description *description, struct hdf5_file *file, hid_t type)
{
    struct object_info *info = &description->info;
    size_t size = H5Tget_size(type);
    if (size == 0)
        return false;
    if (size > MAX_ELEMENT_BYTES)
        return note_problem(description,
                            text_format("one value takes more than the limit of %s; split it",
                                        label_bytes(MAX_ELEMENT_BYTES).text));
    if (type_is_damaged(type))
        return note_problem(description, xstrdup("its type is damaged; write it again"));
    info->fields.element_size = (uint32_t)size;
    info->fields.has_pointers = type_has_pointers(type);
#if H5_VERSION_GE(1, 12, 0)
    if (info->fields.has_pointers && type_contains(type, H5T_STD_REF))
        note_problem(
            description,
            xstrdup("HDF5 1.10 cannot hold its references; write them as H5T_STD_REF_OBJ"));
#endif
    file->has_regions |= info->fields.has_pointers && type_contains(type, H5T_STD_REF_DSETREG);
    bool is_committed = H5Tcommitted(type) > 0;
    if (is_committed && info->fields.kind != KIND_TYPE)
        info->type_path = arena_adopt(&description->texts, hdf5_file_name_of(file, type));
    AUTO_H5 hid_t transient = is_committed ? H5Tcopy(type) : H5I_INVALID_HID;
    type_encode(is_committed ? transient : type, &description->type);
    info->type = buffer_bytes(&description->type);
    return info->type.size > 0;
}

/* From the description's own dims and max_dims. */
static void describe_shape(struct description *description, const struct hdf5_file *file, int rank)
{
    struct object_info *info = &description->info;
    const hsize_t *most = description->max_dims;
    description_set_shape(description, rank, description->dims);
    info->fields.unlimited = 0;
    info->max_dims = (struct bytes){0};
    uint64_t bytes = info->fields.element_size;
    for (int axis = 0; axis < rank; axis++) {
        info->fields.unlimited |= (uint32_t)(most[axis] == H5S_UNLIMITED) << axis;
        bytes = saturating_multiply(bytes, max_u64(1, description->dims[axis]));
        if (most[axis] != H5S_UNLIMITED && most[axis] != description->dims[axis])
            info->max_dims = bytes_of(most, (size_t)rank * sizeof *most);
        if (description->dims[axis] > most[axis])
            note_problem(
                description,
                xstrdup("it is larger than its own maximum, so it is damaged; write it again"));
    }
    if (bytes > (is_attribute(description) ? 4 * file->owner->input->id.size : MAX_DATASET_BYTES))
        note_problem(description,
                     text_format("it claims to hold %s, which is beyond the limit; write it again",
                                 label_bytes(bytes).text));
}

bool inspect_array(struct description *description, struct hdf5_file *file, hid_t array)
{
    if (description->info.fields.kind == KIND_TYPE)
        return describe_type(description, file, array);
    AUTO_H5 hid_t type = H5I_INVALID_HID, space = H5I_INVALID_HID;
    if (is_attribute(description)) {
        type = H5Aget_type(array);
        space = H5Aget_space(array);
    } else {
        type = H5Dget_type(array);
        space = H5Dget_space(array);
    }
    int rank = H5Sget_simple_extent_dims(space, description->dims, description->max_dims);
    if (rank < 0 || !describe_type(description, file, type))
        return false;
    bool is_null = rank == 0 && H5Sget_simple_extent_type(space) == H5S_NULL;
    describe_shape(description, file, is_null ? NULL_SPACE : rank);
    return true;
}

const struct element_layout *inspect_header(struct description *description,
                                            const struct hdf5_file *file,
                                            const struct object_header *header)
{
    const struct element_layout *layout =
        header_cache_find(buffer_bytes(&header->key), description);
    for (int axis = 0; layout && axis < header->rank; axis++) {
        description->dims[axis] = header->dims[axis];
        description->max_dims[axis] = header->max_dims[axis];
    }
    if (layout)
        describe_shape(description, file, header->rank);
    return layout;
}

bool inspect_stored_value(struct description *description, struct heap_reader *heaps,
                          const struct element_layout *layout, struct bytes stored)
{
    struct object_info *info = &description->info;
    uint64_t count = shape_volume(info->fields.rank, info->dims);
    if (info->problem || count == 0)
        return true;
    if (count > stored.size / layout->stored_size ||
        !heap_read(heaps, layout, count, stored.data, &description->value)) {
        description->value.size = 0;
        return false;
    }
    info->value = buffer_bytes(&description->value);
    return true;
}

static bool describe_chunks(struct description *description, hid_t creation)
{
    struct object_info *info = &description->info;
    unsigned options = 0;
    if (H5Pget_chunk(creation, MAX_RANK, description->chunk) != info->fields.rank ||
        H5Pget_chunk_opts(creation, &options) < 0)
        return false;
    uint64_t bytes = saturating_multiply(shape_volume(info->fields.rank, description->chunk),
                                         info->fields.element_size);
    if (bytes == 0 || bytes > MAX_CHUNK_BYTES)
        return note_problem(
            description,
            text_format("its chunks of %s are beyond the limit; write it with smaller ones",
                        label_bytes(bytes).text));
    info->chunk = description->chunk;
    info->fields.chunks_direct = !(options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) &&
                                 !info->fields.has_pointers && !info->linked_from;
    bool ok = filters_describe(creation, &description->filters);
    info->filters = buffer_bytes(&description->filters);
    return ok;
}

/* Turns values that HDF5 has just read into packed values. */
static void pack_values(struct description *description, struct hdf5_file *file, hid_t holder,
                        hid_t type, uint64_t count, void *values, struct buffer *packed)
{
    struct error error;
    struct references references =
        references_in(&(struct reference_reader){.file = file, .holder = holder});
    if (!packed_encode(type, count, values, &references, packed, &error))
        note_problem(description, xstrdup(error.text));
    packed_reclaim(type, count, values, NULL);
}

static bool describe_fill(struct description *description, struct hdf5_file *file, hid_t dataset,
                          hid_t creation)
{
    H5D_fill_value_t status;
    if (H5Pfill_value_defined(creation, &status) < 0)
        return false;
    if (status != H5D_FILL_VALUE_USER_DEFINED)
        return true;
    AUTO_H5 hid_t type = type_decode(description->info.type);
    AUTO_FREE void *value = xcalloc(1, description->info.fields.element_size);
    if (type_has_references(type))
        return true; /* its target may not exist yet when the dataset is made */
    if (H5Pget_fill_value(creation, type, value) < 0)
        return false;
    pack_values(description, file, dataset, type, 1, value, &description->fill);
    description->info.fill = buffer_bytes(&description->fill);
    return true;
}

bool inspect_storage(struct description *description, struct hdf5_file *file, hid_t dataset)
{
    if (description->info.problem)
        return true;
    AUTO_H5 hid_t creation = H5Dget_create_plist(dataset);
    if (creation < 0)
        return false;
    H5D_layout_t layout = H5Pget_layout(creation);
    struct error error;
    if (layout == H5D_CHUNKED && !describe_chunks(description, creation))
        return false;
    if (layout != H5D_CHUNKED && !external_data_check(file->owner, dataset, creation, &error))
        return note_problem(description, xstrdup(error.text));
    description->info.fields.is_compact = layout == H5D_COMPACT;
    description->is_contiguous = layout == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0 &&
                                 !description->info.linked_from;
    if (H5Pget_attr_creation_order(creation, &description->info.fields.attribute_order) < 0)
        return false;
    return describe_fill(description, file, dataset, creation);
}

bool inspect_value(struct description *description, struct hdf5_file *file, hid_t array,
                   hid_t holder)
{
    struct object_info *info = &description->info;
    uint64_t count = shape_volume(info->fields.rank, info->dims);
    if (info->problem || count == 0)
        return true;
    AUTO_H5 hid_t type = type_decode(info->type);
    AUTO_FREE void *values = xcalloc(count, info->fields.element_size);
    herr_t status;
    if (is_attribute(description))
        status = H5Aread(array, type, values);
    else
        status = H5Dread(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    if (status < 0)
        return false;
    pack_values(description, file, holder, type, count, values, &description->value);
    info->value = buffer_bytes(&description->value);
    return true;
}

bool inspect_scales(struct description *description, struct hdf5_file *file, hid_t attribute,
                    hid_t holder)
{
    int rank = description->info.fields.rank;
    AUTO_H5 hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ), space = H5Aget_space(attribute);
    hvl_t lists[MAX_RANK];
    if (rank <= 0 || H5Sget_simple_extent_npoints(space) != rank ||
        H5Aread(attribute, type, lists) < 0)
        return false;
    for (int axis = 0; axis < rank; axis++) {
        for (size_t i = 0; i < lists[axis].len; i++) {
            AUTO_FREE char *path =
                hdf5_file_name_at(file, holder, ((hobj_ref_t *)lists[axis].p)[i]);
            if (path) { /* a scale that was deleted leaves its reference behind */
                put_u64(&description->scales, (uint64_t)axis);
                put_string(&description->scales, path);
            }
        }
    }
    packed_reclaim(type, (uint64_t)rank, lists, NULL);
    description->info.scales = buffer_bytes(&description->scales);
    return true;
}

bool inspect_object(struct description *description, hid_t object)
{
    struct object_info *info = &description->info;
    ssize_t length = H5Oget_comment(object, NULL, 0);
    if (length > 0) {
        char *comment = arena_adopt(&description->texts, xcalloc((size_t)length + 1, 1));
        length = H5Oget_comment(object, comment, (size_t)length + 1);
        info->comment = comment;
    }
    if (length < 0 || info->fields.kind != KIND_GROUP)
        return length >= 0;
    AUTO_H5 hid_t creation = H5Gget_create_plist(object);
    if (H5Pget_link_creation_order(creation, &info->fields.link_order) < 0)
        return false;
    return H5Pget_attr_creation_order(creation, &info->fields.attribute_order) >= 0;
}
