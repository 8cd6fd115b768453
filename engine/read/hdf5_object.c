#include "read/hdf5_object.h"

#include "hdf5/datatype.h"
#include "read/size_limits.h"

enum {
    LINKS_IN_USUAL_CACHE = 1000
};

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

/* HDF5 takes the links in the order of their hashes, so it needs all of a long heap in its cache.
 */
static bool iterate(hid_t group, link_list *links)
{
    H5G_info_t info;
    if (H5Gget_info(group, &info) < 0)
        return false;
    AUTO_H5 hid_t file =
        info.nlinks > LINKS_IN_USUAL_CACHE ? H5Iget_file_id(group) : H5I_INVALID_HID;
    H5AC_cache_config_t usual = {.version = H5AC__CURR_CACHE_CONFIG_VERSION}, large;
    bool is_widened = file >= 0 && H5Fget_mdc_config(file, &usual) >= 0;
    large = usual;
    large.set_initial_size = usual.set_initial_size = true;
    large.initial_size = large.max_size;
    if (is_widened)
        H5Fset_mdc_config(file, &large);
    bool ok = H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect, links) >= 0;
    if (is_widened)
        H5Fset_mdc_config(file, &usual);
    return ok;
}

bool hdf5_object_list(struct hdf5_object *group, link_list *links)
{
    if (links_read(group->raw, group->header, MAX_OBJECTS, links))
        return true;
    hid_t id = hdf5_object_id(group);
    if (id < 0 || !iterate(id, links))
        return false;
    links_sort_by_name(links);
    return true;
}
