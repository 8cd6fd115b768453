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
    bool is_points = get_u64(&rest) == SELECT_POINTS;
    size_t corners = get_u64(&rest);
    if (object->action == ACTION_VALUE)
        return rank == 0 && (corners ? H5Sselect_all(space) : H5Sselect_none(space)) >= 0;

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
    if (is_points)
        return H5Sselect_elements(space, H5S_SELECT_SET, corners, moved) >= 0;
    bool ok = H5Sselect_none(space) >= 0;
    for (size_t i = 0; ok && i < corners; i += 2) {
        hsize_t *first = moved + i * (size_t)rank, *count = first + rank;
        for (int axis = 0; axis < rank; axis++)
            count[axis] += 1 - first[axis];
        ok = H5Sselect_hyperslab(space, i ? H5S_SELECT_OR : H5S_SELECT_SET, first, NULL, count,
                                 NULL) >= 0;
    }
    return ok;
}

static bool resolve_reference(void *context, H5R_type_t kind, struct bytes name, void *reference,
                              struct error *error)
{
    const struct reference_writer *writer = context;
    if (!name.size)
        return true;
    AUTO_BUFFER struct buffer aligned = {0};
    buffer_append(&aligned, name.data, name.size);
    struct bytes rest = buffer_bytes(&aligned);
    const char *path = get_string(&rest);
    const struct object_layout *object = layout_find_kept(writer->layout, path);
    if (!object)
        return fail(error, "it refers to %s, which is dropped; drop both or neither", path);

    bool is_region = kind == H5R_DATASET_REGION;
    AUTO_H5 hid_t space = is_region ? h5_space(object->rank, object->dims, 0) : H5I_INVALID_HID;
    if (is_region) {
        const struct block *block = block_of(writer, object->id, get_u64(&rest));
        if (!select_moved(space, object, block, rest))
            return fail(error,
                        "it refers to a region of %s that the rule for that does not keep whole; "
                        "drop the reference",
                        path);
    }
    haddr_t made[2] = {0}; /* aligned, which a field of a packed compound may not be */
    if (H5Rcreate(made, writer->file, path, kind, space) < 0)
        return fail(error, "its reference to %s cannot be made (%s)", path, h5_reason());
    memcpy(reference, made, is_region ? sizeof(hdset_reg_ref_t) : sizeof(hobj_ref_t));
    return true;
}

struct references references_into(struct reference_writer *writer)
{
    return (struct references){.resolve = resolve_reference, .file = writer};
}
