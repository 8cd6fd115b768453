#include "read/description.h"

void description_reset(struct description *description, const struct object_info *info)
{
    arena_free(&description->texts);
    description->info = *info;
    description->rows = 0;
    description->is_contiguous = false;
    description->filters.size = description->fill.size = 0;
    description->scales.size = description->value.size = 0;
}

void description_borrow(struct description *description, const struct object_info *info,
                        uint64_t rows)
{
    description_reset(description, info);
    for (int axis = 0; axis < info->fields.rank; axis++)
        description->dims[axis] = axis ? info->dims[axis] : rows;
    description->info.dims = description->dims;
    description->rows = rows;
}

void description_set_type(struct description *description, hid_t type)
{
    struct object_info *info = &description->info;
    type_encode(type, &description->type);
    info->type = buffer_bytes(&description->type);
    info->type_path = NULL;
    info->fields.element_size = (uint32_t)H5Tget_size(type);
    info->fields.has_pointers = type_has_pointers(type);
}

void description_set_shape(struct description *description, int rank, const hsize_t *dims)
{
    struct object_info *info = &description->info;
    for (int axis = 0; axis < rank; axis++)
        description->dims[axis] = dims[axis];
    description->rows = rank > 0 ? dims[0] : rank == 0;
    info->dims = description->dims;
    info->fields.rank = rank;
    info->fields.is_empty = description->rows == 0;
}

void description_free(struct description *description)
{
    buffer_free(&description->type);
    buffer_free(&description->filters);
    buffer_free(&description->fill);
    buffer_free(&description->scales);
    buffer_free(&description->value);
    arena_free(&description->texts);
}
