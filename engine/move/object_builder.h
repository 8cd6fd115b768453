/* Makes an HDF5 file and its objects from their descriptions. After a failure, ask h5_reason. */
#pragma once

#include "hdf5/packed_values.h"
#include "read/object_info.h"
#include "util/id_table.h"

/* All but the first three start as zeros. The dims of an info include the rows. */
struct object_builder {
    hid_t file;
    struct bytes (*find_named_type)(const void *context, const char *path); /* empty if none */
    const void *context;

    struct id_table type_paths;
    VEC(hid_t) named_types;
    hid_t link_options[2]; /* for ASCII and for UTF-8 names */
    char *open_path;
    hid_t open_object;

    /* Making properties takes as long as making a dataset, and neighbours mostly want the same. */
    struct buffer creation_key;
    hid_t creation;
};

/* It must be, before the file is closed. */
void object_builder_free(struct object_builder *builder);

/* In a file that exists, with room for the root's user block. A failure leaves errno. */
hid_t object_builder_create_file(const char *path, const struct object_info *root,
                                 H5F_libver_t oldest_format);

enum build_flags {
    BUILD_ALLOCATED = 1,        /* at once and without filling, so that all ranks can write */
    BUILD_OPTIONAL_FILTERS = 2, /* HDF5 makes no dataset under a mandatory filter that it lacks */
};

/* Anything but an attribute, without its values. */
bool object_builder_create(struct object_builder *builder, const char *path,
                           const struct object_info *info, unsigned flags);

/* It stays open until another is made or opened. */
hid_t object_builder_open(struct object_builder *builder, const char *path);

/* Of its header, or HADDR_UNDEF. */
haddr_t object_builder_address(struct object_builder *builder, const char *path);

/* Makes an attribute, or fills a dataset. The values are in memory, in the info's type. */
bool object_builder_write(struct object_builder *builder, const char *path, const char *attribute,
                          const struct object_info *info, const void *values);
