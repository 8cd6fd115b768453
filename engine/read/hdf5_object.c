#include "read/hdf5_object.h"

#include <string.h>

#include "hdf5/library.h"
#include "read/size_limits.h"

void hdf5_object_read(struct hdf5_object *object, struct object_header *room)
{
    object->header = room;
    object_header_read(room, object->raw, object->address);
}

hid_t hdf5_object_id(struct hdf5_object *object)
{
    if (!object->id)
        object->id = H5Oopen_by_addr(object->near, object->address);
    return object->id;
}

void hdf5_object_close(struct hdf5_object *object)
{
    if (object->id)
        h5_release(&object->id);
}

static herr_t collect(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    (void)group;
    link_list *links = context;
    vec_append(links, (struct link){.name = xstrdup(name), .info = *info});
    return links->count > MAX_OBJECTS ? 1 : 0;
}

/* A symbol table has no checksum, and listing it does not show what damage has hidden. */
static bool are_found_by_name(hid_t group, const link_list *links)
{
    vec_each (link, links) {
        if ((link > links->at && strcmp(link[-1].name, link->name) == 0) ||
            H5Lexists(group, link->name, H5P_DEFAULT) <= 0)
            return false;
    }
    return true;
}

bool hdf5_object_list(struct hdf5_object *group, link_list *links)
{
    if (links_read(group->raw, group->header, MAX_OBJECTS, links))
        return true;
    hid_t id = hdf5_object_id(group);
    H5G_info_t info;
    if (id < 0 || H5Gget_info(id, &info) < 0)
        return false;
    AUTO(h5_restore_cache) struct widened_cache cache = {0};
    h5_widen_cache(&cache, id, info.nlinks);
    if (H5Literate(id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect, links) < 0)
        return false;
    links_sort_by_name(links);
    return info.storage_type != H5G_STORAGE_TYPE_SYMBOL_TABLE || are_found_by_name(id, links);
}
