#include "read/traverse.h"

#include <limits.h>
#include <string.h>

#include "hdf5/library.h"
#include "hdf5/vfd.h"
#include "read/size_limits.h"
#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

struct traversal {
    struct object_names *names;
    const struct traverse_visitor *visitor;
    struct error *error;
    unsigned long own_file;
    struct vfd_file *raw;
    struct object_header header; /* of the object at hand */
};

struct object_location {
    const char *path, *linked_from;
    unsigned long file_number;
    haddr_t address;
    int depth;
};

const char *object_names_find(const struct object_names *names, unsigned long file_number,
                              haddr_t address)
{
    const uint64_t key[] = {file_number, address};
    uint32_t id = id_table_find(&names->addresses, key, sizeof key);
    return id == NOT_FOUND ? NULL : names->paths.at[id];
}

void object_names_free(struct object_names *names)
{
    vec_each (object, &names->linked)
        h5_release(object);
    free(names->linked.at);
    strings_free(&names->paths);
    id_table_free(&names->addresses);
    *names = (struct object_names){0};
}

bool traverse_unreadable(const char *path, const char *attribute, struct error *error)
{
    struct h5_failure failure = h5_failure();
    return fail_with_code(error, failure.code, "%s%s%s cannot be read (%s), so the file is damaged",
                          path, attribute ? "@" : "", attribute ? attribute : "", failure.reason);
}

static bool unreadable(const struct traversal *traversal, const char *path)
{
    return traverse_unreadable(path, NULL, traversal->error);
}

static bool visit(const struct traversal *traversal, const char *path, struct hdf5_object *object,
                  struct object_info *info)
{
    const struct traverse_visitor *visitor = traversal->visitor;
    return !visitor || visitor->visit(visitor->context, path, object, info, traversal->error);
}

static int compare_creation(const void *left, const void *right)
{
    const struct link *a = left, *b = right;
    return compare_u64((uint64_t)a->info.corder, (uint64_t)b->info.corder);
}

static bool traverse_link(struct traversal *traversal, struct hdf5_object *group,
                          const struct object_location *in, const struct link *link);

static bool traverse_group(struct traversal *traversal, struct hdf5_object *group,
                           const struct object_location *location)
{
    if (location->depth > MAX_GROUP_DEPTH)
        return fail(traversal->error,
                    "groups nest deeper than the limit of %d, from %.64s on; flatten them",
                    MAX_GROUP_DEPTH, location->path);
    AUTO(links_free) link_list links = {0};
    if (!hdf5_object_list(group, &links))
        return unreadable(traversal, location->path);
    if (links.count + traversal->names->paths.count > MAX_OBJECTS)
        return fail(traversal->error, "it holds more than the limit of %d objects; split it",
                    MAX_OBJECTS);
    if (links.count && links.at->info.corder_valid)
        vec_sort(&links, compare_creation);
    vec_each (link, &links) {
        if (!traverse_link(traversal, group, location, link))
            return false;
    }
    return true;
}

static bool find_kind(struct hdf5_object *object, struct object_info *info)
{
    enum header_kind kind = object->header->kind;
    if (kind == HEADER_UNKNOWN && hdf5_object_id(object) < 0)
        return false;
    H5I_type_t type = kind == HEADER_UNKNOWN ? H5Iget_type(object->id) : H5I_BADID;
    info->fields.kind = kind == HEADER_GROUP || type == H5I_GROUP       ? KIND_GROUP
                        : kind == HEADER_DATASET || type == H5I_DATASET ? KIND_DATASET
                                                                        : KIND_TYPE;
    return true;
}

/* `near` is any object of the same file. */
static bool traverse_object(struct traversal *traversal, hid_t near,
                            const struct object_location *location, struct object_info *info)
{
    info->link_file = NULL;
    info->link_target =
        object_names_find(traversal->names, location->file_number, location->address);
    if (info->link_target) {
        info->fields.kind = KIND_HARD_LINK;
        return visit(traversal, location->path, NULL, info);
    }
    const uint64_t key[] = {location->file_number, location->address};
    id_table_add(&traversal->names->addresses, key, sizeof key);
    vec_append(&traversal->names->paths, xstrdup(location->path));

    AUTO(hdf5_object_close)
    struct hdf5_object object = {
        .near = near,
        .raw = location->file_number == traversal->own_file ? traversal->raw : NULL,
        .address = location->address};
    hdf5_object_read(&object, &traversal->header);
    if (!find_kind(&object, info))
        return unreadable(traversal, location->path);
    info->linked_from = location->linked_from;
    if (!visit(traversal, location->path, &object, info))
        return false;
    return info->fields.kind != KIND_GROUP || traverse_group(traversal, &object, location);
}

/* The output must not depend on other files, so what the link leads to is taken in. */
static bool traverse_external(struct traversal *traversal, hid_t group, const char *name,
                              struct object_location location, struct object_info *info)
{
    H5O_info_t h5_info;
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (vfd_ran_short() && traversal->visitor)
        return unreadable(traversal, location.path);
    if (object < 0)
        return visit(traversal, location.path, NULL, info);
    vec_append(&traversal->names->linked, object);

    char file[PATH_MAX] = "", real[PATH_MAX];
    if (H5Oget_info2(object, &h5_info, H5O_INFO_BASIC) < 0 ||
        H5Fget_name(object, file, sizeof file) < 0)
        return unreadable(traversal, location.path);
    AUTO_FREE char *origin =
        text_format("%s:%s", realpath(file, real) ? real : file, info->link_target);
    location.linked_from = h5_info.fileno == traversal->own_file ? NULL : origin;
    location.file_number = h5_info.fileno;
    location.address = h5_info.addr;
    return traverse_object(traversal, object, &location, info);
}

static bool traverse_link(struct traversal *traversal, struct hdf5_object *group,
                          const struct object_location *in, const struct link *link)
{
    AUTO_FREE char *path = path_join(in->path, link->name);
    AUTO_FREE char *origin = in->linked_from ? path_join(in->linked_from, link->name) : NULL;
    struct object_location location = {.path = path,
                                       .linked_from = origin,
                                       .file_number = in->file_number,
                                       .address = link->info.u.address,
                                       .depth = in->depth + 1};
    struct object_info info = {
        .fields = {.kind = KIND_SOFT_LINK, .name_is_utf8 = link->info.cset == H5T_CSET_UTF8}};
    if (strchr(link->name, '/') || !*link->name)
        return fail(traversal->error, "%s holds the impossible name '%s', so the file is damaged",
                    in->path, link->name);
    if (link->info.type == H5L_TYPE_HARD)
        return traverse_object(traversal, group->near, &location, &info);

    size_t size = min_u64(link->info.u.val_size, MIB);
    AUTO_FREE char *value = xcalloc(size + 1, 1);
    unsigned flags;
    if (link->info.type != H5L_TYPE_SOFT && link->info.type != H5L_TYPE_EXTERNAL) {
        info.problem = "it is a link of a user-defined class; replace it with an ordinary link";
        return visit(traversal, path, NULL, &info);
    }
    if (H5Lget_val(hdf5_object_id(group), link->name, value, size, H5P_DEFAULT) < 0)
        return unreadable(traversal, path);
    if (link->info.type == H5L_TYPE_SOFT) {
        info.link_target = value;
        return visit(traversal, path, NULL, &info);
    }
    info.fields.kind = KIND_OUTSIDE_LINK;
    if (H5Lunpack_elink_val(value, size, &flags, &info.link_file, &info.link_target) < 0)
        return unreadable(traversal, path);
    if (traversal->names->stays_in_file)
        return visit(traversal, path, NULL, &info);
    return traverse_external(traversal, group->id, link->name, location, &info);
}

bool traverse_file(hid_t file, struct vfd_file *raw, struct object_names *names,
                   const struct traverse_visitor *visitor, struct error *error)
{
    struct traversal traversal = {.names = names, .visitor = visitor, .error = error, .raw = raw};
    H5O_info_t root;
    if (H5Oget_info2(file, &root, H5O_INFO_BASIC) < 0)
        return unreadable(&traversal, "/");
    traversal.own_file = root.fileno;
    struct object_location location = {
        .path = "/", .file_number = root.fileno, .address = root.addr};
    bool ok = traverse_object(&traversal, file, &location, &(struct object_info){0});
    object_header_free(&traversal.header);
    return ok;
}
