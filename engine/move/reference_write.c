#include "move/reference_write.h"

#include <string.h>

#include "hdf5/library.h"

static const struct block *block_of(const struct reference_writer *writer, uint32_t object,
                                    uint64_t input)
{
    struct blocks blocks = blocks_of(&writer->layout->blocks, object);
    vec_each (block, &blocks) {
        if (block->head.input == input)
            return block;
    }
    return NULL;
}

/* Selects in the output what `rest` selects in its input. */
static bool select_moved(hid_t space, const struct object_layout *object, const struct block *block,
                         struct bytes rest)
{
    int rank = object->rank, skip = block ? object_added_axes(object, block->head.input) : 0;
    enum region_shape shape = (enum region_shape)get_u64(&rest);
    size_t corners = get_u64(&rest);
    if (object->action == ACTION_VALUE)
        return rank == 0 && region_select(space, shape, corners, NULL);

    const hsize_t *from = (const hsize_t *)rest.data;
    AUTO_FREE hsize_t *moved = xcalloc(corners * (size_t)rank, sizeof *moved);
    for (size_t i = 0; i < corners * (size_t)rank; i++) {
        int axis = (int)(i % (size_t)rank);
        moved[i] = axis < skip ? 0 : *from++;
        if (block && moved[i] - block->source[axis] >= block->count[axis])
            return false;
        moved[i] += block ? block->origin[axis] - block->source[axis] : 0;
    }
    vec_each (op, &object->ops) {
        if (op->kind == RULE_DROP)
            return false;
    }
    return region_select(space, shape, corners, moved);
}

static bool create_reference(hid_t file, const char *path, H5R_type_t kind, hid_t space,
                             void *reference, struct error *error)
{
    haddr_t made[2] = {0}; /* aligned, which a field of a packed compound may not be */
    if (H5Rcreate(made, file, path, kind, space) < 0)
        return fail(error, "its reference to %s cannot be made (%s)", path, h5_reason());
    memcpy(reference, made,
           kind == H5R_DATASET_REGION ? sizeof(hdset_reg_ref_t) : sizeof(hobj_ref_t));
    return true;
}

/* A packed name may lie anywhere, so what remains of it is in an aligned copy. */
static const char *take_path(struct bytes *name, struct buffer *aligned)
{
    buffer_append(aligned, name->data, name->size);
    *name = buffer_bytes(aligned);
    return get_string(name);
}

static bool resolve_reference(void *context, H5R_type_t kind, struct bytes name, void *reference,
                              struct error *error)
{
    const struct reference_writer *writer = context;
    if (!name.size)
        return true;
    AUTO_BUFFER struct buffer aligned = {0};
    const char *path = take_path(&name, &aligned);
    const struct object_layout *object = layout_find_kept(writer->layout, path);
    if (!object)
        return fail(error, "it refers to %s, which is dropped; drop both or neither", path);

    bool is_region = kind == H5R_DATASET_REGION;
    AUTO_H5 hid_t space = is_region ? h5_space(object->rank, object->dims, 0) : H5I_INVALID_HID;
    if (is_region) {
        const struct block *block = block_of(writer, object->id, get_u64(&name));
        if (!select_moved(space, object, block, name))
            return fail(error,
                        "it refers to a region of %s that the rule for that does not keep whole; "
                        "drop the reference",
                        path);
    }
    return create_reference(writer->file, path, kind, space, reference, error);
}

static bool resolve_unmoved(void *context, H5R_type_t kind, struct bytes name, void *reference,
                            struct error *error)
{
    hid_t file = *(const hid_t *)context;
    if (!name.size)
        return true;
    AUTO_BUFFER struct buffer aligned = {0};
    const char *path = take_path(&name, &aligned);
    if (kind != H5R_DATASET_REGION)
        return create_reference(file, path, kind, H5I_INVALID_HID, reference, error);
    get_u64(&name); /* the input's number */
    AUTO_H5 hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT), space = H5Dget_space(dataset);
    if (!region_select_packed(space, name))
        return fail(error, "its region of %s cannot be selected (%s)", path, h5_reason());
    return create_reference(file, path, kind, space, reference, error);
}

struct references references_unmoved(hid_t *file)
{
    return (struct references){.resolve = resolve_unmoved, .file = file};
}

struct references references_into(struct reference_writer *writer)
{
    return (struct references){.resolve = resolve_reference, .file = writer};
}
