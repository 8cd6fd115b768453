#include "move/dimension_scales.h"

#include <hdf5_hl.h>
#include <string.h>

#include "hdf5/library.h"

/* An element of a scale's REFERENCE_LIST. */
struct user {
    hobj_ref_t dataset;
    int dimension;
};
typedef VEC(struct user) user_list;

struct attacher {
    const struct layout *layout;
    struct object_builder *builder;
    hobj_ref_t *addresses; /* by object; 0 until asked for */
    user_list *users;      /* by object */
};

typedef VEC(hobj_ref_t) reference_list;

static hobj_ref_t reference_to(const struct attacher *attacher, const struct object_layout *object)
{
    hobj_ref_t *address = &attacher->addresses[object->id];
    if (!*address)
        *address = object_builder_address(attacher->builder, object->entry->path);
    return *address;
}

static bool write_list(const struct attacher *attacher, const struct object_layout *owner,
                       const char *name, hid_t type, hsize_t count, const void *values)
{
    hid_t id = object_builder_open(attacher->builder, owner->entry->path);
    if (H5Aexists(id, name) > 0 && H5Adelete(id, name) < 0)
        return false;
    AUTO_H5 hid_t space = h5_space(1, &count, 0);
    AUTO_H5 hid_t attribute = H5Acreate2(id, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return attribute >= 0 && H5Awrite(attribute, type, values) >= 0;
}

/* `axes` has the scales of each. */
static void add_scale(const struct attacher *attacher, const struct object_layout *object,
                      const char *path, uint64_t axis, reference_list *axes)
{
    const struct object_layout *scale = layout_find_kept(attacher->layout, path);
    if (!scale || scale == object || scale->info->fields.kind != KIND_DATASET ||
        axis >= (uint64_t)object->rank)
        return;
    struct user user;
    memset(&user, 0, sizeof user); /* its padding goes into the file */
    user.dataset = reference_to(attacher, object);
    user.dimension = (int)axis;
    vec_append(&attacher->users[scale->id], user);
    vec_append(&axes[axis], reference_to(attacher, scale));
}

static bool list_scales(const struct attacher *attacher, const struct object_layout *object)
{
    reference_list axes[MAX_RANK] = {0};
    bool gains_axis = object->rule_kind == RULE_STACK && !object->info->fields.stack_height;
    const struct output_object *dimension = attacher->layout->plan->stack_dimension;
    if (gains_axis && dimension)
        add_scale(attacher, object, dimension->entry->path, 0, axes);
    for (struct bytes rest = object->info->scales; rest.size;) {
        uint64_t axis = get_u64(&rest) + gains_axis;
        add_scale(attacher, object, get_string(&rest), axis, axes);
    }
    AUTO(arena_free) struct arena memory = {0};
    hvl_t lists[MAX_RANK];
    size_t count = 0;
    for (int axis = 0; axis < object->rank; axis++) {
        lists[axis] = (hvl_t){.len = axes[axis].count, .p = arena_adopt(&memory, axes[axis].at)};
        count += axes[axis].count;
    }
    AUTO_H5 hid_t type = count ? H5Tvlen_create(H5T_STD_REF_OBJ) : H5I_INVALID_HID;
    return !count ||
           write_list(attacher, object, DIMENSION_LIST, type, (hsize_t)object->rank, lists);
}

static bool list_users(const struct attacher *attacher, const struct object_layout *scale)
{
    const user_list *users = &attacher->users[scale->id];
    AUTO_H5 hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct user));
    H5Tinsert(type, "dataset", offsetof(struct user, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(struct user, dimension), H5T_NATIVE_INT);
    if (!write_list(attacher, scale, REFERENCE_LIST, type, users->count, users->at))
        return false;
    hid_t id = object_builder_open(attacher->builder, scale->entry->path);
    return scale->info->fields.is_scale || H5DSis_scale(id) > 0 || H5DSset_scale(id, NULL) >= 0;
}

bool dimension_scales_attach(struct output *output, struct object_builder *builder,
                             struct error *error)
{
    const struct layout *layout = output->layout;
    AUTO_FREE hobj_ref_t *addresses = xcalloc(layout->object_count, sizeof *addresses);
    AUTO_FREE user_list *users = xcalloc(layout->object_count, sizeof *users);
    const struct attacher attacher = {
        .layout = layout, .builder = builder, .addresses = addresses, .users = users};
    bool ok = true;
    for_each_object (object, layout) {
        if (ok && object->info->fields.kind == KIND_DATASET && object->action != ACTION_DROP &&
            object->rank > 0)
            ok = list_scales(&attacher, object) || output_refused(output, object, error);
    }
    for_each_object (object, layout) {
        if (ok && users[object->id].count)
            ok = list_users(&attacher, object) || output_refused(output, object, error);
        free(users[object->id].at);
    }
    return ok;
}
