#include "read/external_data.h"

#include <limits.h>
#include <string.h>

#include "hdf5/box.h"
#include "hdf5/datatype.h"
#include "hdf5/vfd.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

#define ORIGIN "${ORIGIN}"

enum {
    MAX_VIRTUAL_DEPTH = 16
};

static char *folder_of_file(hid_t object)
{
    char name[PATH_MAX] = "";
    H5Fget_name(object, name, sizeof name);
    return path_folder(name);
}

/* Where a prefix from the environment, which may start with ${ORIGIN}, puts a file. */
static char *with_prefix(const char *variable, const char *origin, const char *name)
{
    const char *prefix = getenv(variable);
    if (!prefix || !*prefix)
        return xstrdup(name);
    AUTO_FREE char *folder = text_starts_with(prefix, ORIGIN)
                                 ? text_format("%s%s", origin, prefix + strlen(ORIGIN))
                                 : xstrdup(prefix);
    return path_join(folder, name);
}

static bool check_external(hid_t dataset, hid_t creation, struct error *error)
{
    AUTO_H5 hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    AUTO_FREE char *origin = folder_of_file(dataset);
    uint64_t needed = (uint64_t)H5Sget_simple_extent_npoints(space) * H5Tget_size(type);
    for (int i = 0; needed && i < H5Pget_external_count(creation); i++) {
        char name[PATH_MAX] = "";
#if H5_VERSION_GE(2, 0, 0)
        HDoff_t offset = 0;
#else
        off_t offset = 0;
#endif
        hsize_t size = 0;
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &size);
        size = min_u64(size, needed);
        needed -= size;
        AUTO_FREE char *path = with_prefix("HDF5_EXTFILE_PREFIX", origin, name);
        struct stat status;
        if (stat(path, &status) != 0 ||
            (uint64_t)status.st_size < saturating_add((uint64_t)offset, size))
            return fail(
                error,
                "its values are stored in %s, which is missing or too short; restore that file",
                path);
    }
    return true;
}

/* In the order in which HDF5 searches. */
static hid_t open_source_file(hid_t dataset, const char *name)
{
    if (text_equal(name, "."))
        return H5Iget_file_id(dataset);
    AUTO_FREE char *origin = folder_of_file(dataset);
    AUTO_STRINGS strings candidates = {0};
    if (name[0] == '/') {
        vec_append(&candidates, xstrdup(name));
        name = path_name(name);
    }
    if (getenv("HDF5_VDS_PREFIX"))
        vec_append(&candidates, with_prefix("HDF5_VDS_PREFIX", origin, name));
    vec_append(&candidates, path_join(origin, name));
    vec_append(&candidates, xstrdup(name));

    AUTO_H5 hid_t access = vfd_access();
    hid_t file = H5I_INVALID_HID;
    for (size_t i = 0; file < 0 && i < candidates.count; i++)
        file = H5Fopen(candidates.at[i], H5F_ACC_RDONLY, access);
    vfd_ran_short(); /* forgets the misses; the caller asks again */
    return file;
}

static bool holds_selection(hid_t source, hid_t creation, size_t mapping)
{
    AUTO_H5 hid_t wanted = H5Pget_virtual_srcspace(creation, mapping), space = H5Dget_space(source);
    AUTO_H5 hid_t filled = H5Pget_virtual_vspace(creation, mapping);
    hsize_t first[MAX_RANK], last[MAX_RANK], dims[MAX_RANK];
    hssize_t count = H5Sget_select_npoints(filled);
    if (count <= 0) /* unlimited: it takes what there is */
        return true;
    if (H5Sget_select_type(wanted) == H5S_SEL_ALL)
        return H5Sget_simple_extent_npoints(space) >= count;
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    bool holds = rank == H5Sget_simple_extent_ndims(wanted) &&
                 H5Sget_select_bounds(wanted, first, last) >= 0;
    for (int axis = 0; holds && axis < rank; axis++)
        holds = last[axis] < dims[axis];
    return holds;
}

/* Turns %% into %. False for a name with %b, which stands for however many files there are. */
static bool unescape_name(char *name)
{
    char *to = name;
    for (const char *from = name; *from; from++) {
        if (from[0] == '%' && from[1] != '%')
            return false;
        from += from[0] == '%';
        *to++ = *from;
    }
    *to = '\0';
    return true;
}

static const struct input *other_input(const struct input_file *owner, hid_t file)
{
    char name[PATH_MAX] = "";
    struct stat status;
    if (!owner->set || H5Fget_name(file, name, sizeof name) < 0 || stat(name, &status) != 0)
        return NULL;
    vec_each (input, &owner->set->inputs) {
        if (input != owner->input && file_id_same_file(input->id, file_id_of(&status)))
            return input;
    }
    return NULL;
}

static bool check_dataset(const struct input_file *owner, hid_t dataset, hid_t creation, int depth,
                          struct error *error)
{
    size_t count = 0;
    if (H5Pget_layout(creation) != H5D_VIRTUAL)
        return H5Pget_external_count(creation) <= 0 || check_external(dataset, creation, error);
    if (depth > MAX_VIRTUAL_DEPTH || H5Pget_virtual_count(creation, &count) < 0)
        return fail(error, "it is a virtual dataset whose sources lead in a circle; mend them");

    for (size_t i = 0; i < count; i++) {
        char file_name[PATH_MAX] = "", path[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, file_name, sizeof file_name);
        H5Pget_virtual_dsetname(creation, i, path, sizeof path);
        if (!unescape_name(file_name))
            continue;
        if (!unescape_name(path))
            continue;
        AUTO_H5 hid_t file = open_source_file(dataset, file_name);
        AUTO_H5 hid_t source = H5Dopen2(file, path, H5P_DEFAULT);
        if (source < 0 || !holds_selection(source, creation, i))
            return fail(error,
                        "it is a virtual dataset whose source %s in %s is missing or too short; "
                        "restore that file",
                        path, file_name);
        const struct input *twice = other_input(owner, file);
        if (twice)
            return fail(error,
                        "it is a virtual dataset over %s, which is an input too, so those values "
                        "would come twice; merge either this file or its sources",
                        twice->label);
        AUTO_H5 hid_t source_creation = H5Dget_create_plist(source);
        if (!check_dataset(owner, source, source_creation, depth + 1, error))
            return false;
    }
    return true;
}

bool external_data_check(const struct input_file *owner, hid_t dataset, hid_t creation,
                         struct error *error)
{
    return check_dataset(owner, dataset, creation, 0, error);
}
