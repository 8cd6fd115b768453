#include "layout/netcdf_classic_model.h"

#include "read/netcdf4_model.h"

static bool is_classic(const struct object_layout *object)
{
    if (object->info->fields.is_stack_dimension)
        return false;
    if (object->action < ACTION_VALUE)
        return object->entry->parent == NOT_FOUND;
    AUTO_H5 hid_t type = type_decode(object->type);
    enum number_kind kind;
    if (!number_kind_of(type, &kind))
        return H5Tget_class(type) == H5T_STRING && !object->has_pointers;
    return kind == NUMBER_REAL || (kind == NUMBER_SIGNED && object->element_size < sizeof(int64_t));
}

void netcdf_classic_model_check(struct layout *layout)
{
    uint32_t id = catalog_find(layout->catalog, "/", NETCDF_CLASSIC_MODEL);
    if (id == NOT_FOUND)
        return;
    bool is_kept = entry_inputs(layout->objects[id].entry) == layout->set->inputs.count;
    for_each_object (object, layout)
        is_kept &= object->action == ACTION_DROP || is_classic(object);
    if (!is_kept)
        layout->objects[id].action = ACTION_DROP;
}
