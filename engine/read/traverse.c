#include "read/traverse.h"

#include <limits.h>
#include <string.h>

#include "hdf5/library.h"
#include "hdf5/vfd.h"
#include "read/size_limits.h"
#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

struct walk {
    struct object_names *names;
    const struct visitor *visitor;
    struct error *error;
    unsigned long own_file;
};

/* Where the walk is. */
struct place {
    const char *path, *borrowed_from;
    unsigned long file_number;
    haddr_t address;
    int depth;
};

struct link {
    char *name;
    H5L_info_t info;
};
typedef VEC(struct link) link_list;

const char *object_name(const struct object_names *names, unsigned long file_number,
                        haddr_t address)
{
    const uint64_t key[] = {file_number, address};
    uint32_t id = intern_find(&names->places, key, sizeof key);
    return id == NOT_FOUND ? NULL : names->paths.at[id];
}

void object_names_free(struct object_names *names)
{
    vec_each (object, &names->borrowed)
        h5_release(object);
    free(names->borrowed.at);
    strings_free(&names->paths);
    intern_free(&names->places);
    *names = (struct object_names){0};
}

static bool unreadable(const struct walk *walk, const char *path)
{
    return fail(walk->error, "%s cannot be read (%s), so the file is damaged", path, h5_reason());
}

static bool report(const struct walk *walk, const char *path, hid_t object, struct form *form)
{
    const struct visitor *visitor = walk->visitor;
    return !visitor || visitor->visit(visitor->context, path, object, form, walk->error);
}

static bool is_known_at_a_glance(const struct walk *walk, const struct place *place,
                                 const struct form *form)
{
    const struct visitor *visitor = walk->visitor;
    haddr_t address = place->file_number == walk->own_file ? place->address : HADDR_UNDEF;
    return visitor && visitor->glance(visitor->context, place->path, address, form);
}

static herr_t collect(hid_t group, const char *name, const H5L_info_t *info, void *context)
{
    (void)group;
    link_list *links = context;
    vec_append(links, (struct link){xstrdup(name), *info});
    return links->count > MAX_OBJECTS ? 1 : 0;
}

static int compare_links(const void *left, const void *right)
{
    const struct link *a = left, *b = right;
    if (a->info.corder_valid && b->info.corder_valid)
        return compare_u64((uint64_t)a->info.corder, (uint64_t)b->info.corder);
    return strcmp(a->name, b->name);
}

static bool walk_link(struct walk *walk, hid_t group, const struct place *in,
                      const struct link *link);

static bool walk_group(struct walk *walk, hid_t group, const struct place *place)
{
    if (place->depth > MAX_GROUP_DEPTH)
        return fail(walk->error,
                    "groups nest deeper than the limit of %d, from %.64s on; flatten them",
                    MAX_GROUP_DEPTH, place->path);
    AUTO_VEC link_list links = {0};
    bool ok = H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect, &links) >= 0 ||
              unreadable(walk, place->path);
    if (links.count + walk->names->paths.count > MAX_OBJECTS)
        ok = fail(walk->error, "it holds more than the limit of %d objects; split it", MAX_OBJECTS);
    vec_sort(&links, compare_links);
    vec_each (link, &links) {
        ok = ok && walk_link(walk, group, place, link);
        free(link->name);
    }
    return ok;
}

/* `near` is any object of the same file. */
static bool walk_object(struct walk *walk, hid_t near, const struct place *place, struct form *form)
{
    form->link_file = NULL;
    form->link_target = object_name(walk->names, place->file_number, place->address);
    if (form->link_target) {
        form->facts.kind = KIND_HARD_LINK;
        return report(walk, place->path, H5I_INVALID_HID, form);
    }
    const uint64_t key[] = {place->file_number, place->address};
    intern_add(&walk->names->places, key, sizeof key);
    vec_append(&walk->names->paths, xstrdup(place->path));
    if (is_known_at_a_glance(walk, place, form))
        return true;

    AUTO_H5 hid_t object = H5Oopen_by_addr(near, place->address);
    if (object < 0)
        return unreadable(walk, place->path);
    H5I_type_t type = H5Iget_type(object);
    form->facts.kind = type == H5I_GROUP     ? KIND_GROUP
                       : type == H5I_DATASET ? KIND_DATASET
                                             : KIND_TYPE;
    form->borrowed_from = place->borrowed_from;
    return report(walk, place->path, object, form) &&
           (type != H5I_GROUP || walk_group(walk, object, place));
}

/* The output must not depend on other files, so what the link leads to is taken in. */
static bool walk_outside(struct walk *walk, hid_t group, const char *name, struct place place,
                         struct form *form)
{
    H5O_info_t info;
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    driver_take_read_failure(); /* HDF5 tries several folders */
    if (object < 0)
        return report(walk, place.path, object, form);
    vec_append(&walk->names->borrowed, object);

    char file[PATH_MAX] = "", real[PATH_MAX];
    if (H5Oget_info2(object, &info, H5O_INFO_BASIC) < 0 ||
        H5Fget_name(object, file, sizeof file) < 0)
        return unreadable(walk, place.path);
    AUTO_FREE char *origin =
        text_format("%s:%s", realpath(file, real) ? real : file, form->link_target);
    place.borrowed_from = info.fileno == walk->own_file ? NULL : origin;
    place.file_number = info.fileno;
    place.address = info.addr;
    return walk_object(walk, object, &place, form);
}

static bool walk_link(struct walk *walk, hid_t group, const struct place *in,
                      const struct link *link)
{
    AUTO_FREE char *path = path_join(in->path, link->name);
    AUTO_FREE char *origin = in->borrowed_from ? path_join(in->borrowed_from, link->name) : NULL;
    struct place place = {path, origin, in->file_number, link->info.u.address, in->depth + 1};
    struct form form = {.facts = {KIND_SOFT_LINK, link->info.cset == H5T_CSET_UTF8}};
    if (strchr(link->name, '/') || !*link->name)
        return fail(walk->error, "%s holds the impossible name '%s', so the file is damaged",
                    in->path, link->name);
    if (link->info.type == H5L_TYPE_HARD)
        return walk_object(walk, group, &place, &form);

    size_t size = min_u64(link->info.u.val_size, MIB);
    AUTO_FREE char *value = xcalloc(size + 1, 1);
    unsigned flags;
    if (link->info.type != H5L_TYPE_SOFT && link->info.type != H5L_TYPE_EXTERNAL) {
        form.problem = "it is a link of a user-defined class; replace it with an ordinary link";
        return report(walk, path, H5I_INVALID_HID, &form);
    }
    if (H5Lget_val(group, link->name, value, size, H5P_DEFAULT) < 0)
        return unreadable(walk, path);
    if (link->info.type == H5L_TYPE_SOFT) {
        form.link_target = value;
        return report(walk, path, H5I_INVALID_HID, &form);
    }
    form.facts.kind = KIND_OUTSIDE_LINK;
    if (H5Lunpack_elink_val(value, size, &flags, &form.link_file, &form.link_target) < 0)
        return unreadable(walk, path);
    return walk_outside(walk, group, link->name, place, &form);
}

bool walk_file(hid_t file, struct object_names *names, const struct visitor *visitor,
               struct error *error)
{
    struct walk walk = {names, visitor, error, 0};
    H5O_info_t root;
    if (H5Oget_info2(file, &root, H5O_INFO_BASIC) < 0)
        return unreadable(&walk, "/");
    walk.own_file = root.fileno;
    return walk_object(&walk, file, &(struct place){"/", NULL, root.fileno, root.addr, 0},
                       &(struct form){0});
}
