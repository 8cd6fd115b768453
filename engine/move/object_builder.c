#include "move/object_builder.h"

#include <errno.h>
#include <string.h>

#include "codec/filters.h"
#include "hdf5/library.h"
#include "hdf5/vfd.h"
#include "util/text.h"

#define METADATA_CACHE_BYTES MIB

void object_builder_free(struct object_builder *builder)
{
    vec_each (type, &builder->named_types)
        h5_release(type);
    for (size_t i = 0; i < COUNT_OF(builder->link_options); i++)
        h5_release(&builder->link_options[i]);
    h5_release(&builder->open_object);
    h5_release(&builder->creation);
    id_table_free(&builder->type_paths);
    free(builder->named_types.at);
    free(builder->open_path);
    buffer_free(&builder->creation_key);
    *builder = (struct object_builder){0};
}

static void set_order(hid_t creation, const struct object_info *info)
{
    H5Pset_obj_track_times(creation, false);
    H5Pset_attr_creation_order(creation, info->fields.attribute_order);
    if (info->fields.kind == KIND_GROUP)
        H5Pset_link_creation_order(creation, info->fields.link_order);
}

hid_t object_builder_create_file(const char *path, const struct object_info *root,
                                 H5F_libver_t oldest_format)
{
    hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = vfd_access();
    H5Pset_userblock(creation, root->value.size);
    set_order(creation, root);
    H5Pset_libver_bounds(access, oldest_format, H5F_LIBVER_V110);
    h5_limit_cache(access, METADATA_CACHE_BYTES);
    vfd_take_read_failure();
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    h5_release(&creation);
    h5_release(&access);
    int cause = vfd_take_read_failure();
    errno = cause ? cause : EIO;
    return file;
}

static hid_t keep_open(struct object_builder *builder, const char *path, hid_t object)
{
    h5_release(&builder->open_object);
    free(builder->open_path);
    builder->open_path = xstrdup(path);
    return builder->open_object = object;
}

hid_t object_builder_open(struct object_builder *builder, const char *path)
{
    if (text_equal(path, builder->open_path))
        return builder->open_object;
    return keep_open(builder, path, H5Oopen(builder->file, path, H5P_DEFAULT));
}

haddr_t object_builder_address(struct object_builder *builder, const char *path)
{
    H5O_info_t info;
    bool ok = H5Oget_info2(object_builder_open(builder, path), &info, H5O_INFO_BASIC) >= 0;
    return ok ? info.addr : HADDR_UNDEF;
}

/* A type may be used before its name comes up. Negative if the file is not to have it. */
static hid_t named_type(struct object_builder *builder, const char *path)
{
    uint32_t id = id_table_add(&builder->type_paths, path, strlen(path));
    if (id < builder->named_types.count)
        return builder->named_types.at[id];
    struct bytes encoded = builder->find_named_type(builder->context, path);
    hid_t type = encoded.size ? type_decode(encoded) : H5I_INVALID_HID;
    AUTO_H5 hid_t creation = H5Pcreate(H5P_DATATYPE_CREATE);
    H5Pset_obj_track_times(creation, false);
    if (type >= 0)
        H5Tcommit_anon(builder->file, type, creation, H5P_DEFAULT);
    vec_append(&builder->named_types, type);
    return type;
}

static hid_t file_type(struct object_builder *builder, const struct object_info *info)
{
    const char *path = info->type_path;
    struct bytes definition = {0};
    if (path)
        definition = builder->find_named_type(builder->context, path);
    if (!definition.size || !types_are_equal(definition, info->type))
        return type_decode(info->type);
    hid_t type = named_type(builder, path);
    H5Iinc_ref(type);
    return type;
}

static void set_storage(hid_t creation, const struct object_info *info, unsigned flags)
{
    if (info->chunk) {
        H5Pset_chunk(creation, info->fields.rank, info->chunk);
    } else if (info->fields.is_compact) {
        H5Pset_layout(creation, H5D_COMPACT);
    } else if (flags & BUILD_ALLOCATED) {
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    }
    filters_declare(creation, info->filters,
                    flags & BUILD_OPTIONAL_FILTERS ? H5Z_FLAG_OPTIONAL : 0);
}

static void set_fill(hid_t creation, const struct object_info *info)
{
    AUTO_H5 hid_t type = type_decode(info->type);
    AUTO_FREE void *value = xcalloc(1, H5Tget_size(type));
    AUTO(arena_free) struct arena pieces = {0};
    struct error unused;
    if (packed_decode(type, 1, info->fill, NULL, value, &pieces, &unused))
        H5Pset_fill_value(creation, type, value);
}

static hid_t dataset_options(struct object_builder *builder, const struct object_info *info,
                             unsigned flags)
{
    AUTO_BUFFER struct buffer key = {0};
    const uint64_t fields[] = {flags, info->fields.is_compact, info->fields.attribute_order};
    put_struct(&key, fields, sizeof fields);
    put_bytes(&key,
              bytes_of(info->chunk, info->chunk ? (size_t)info->fields.rank * sizeof(hsize_t) : 0));
    put_bytes(&key, info->filters);
    if (!info->fill.size && bytes_equal(buffer_bytes(&key), buffer_bytes(&builder->creation_key)))
        return builder->creation;

    h5_release(&builder->creation);
    builder->creation = H5Pcreate(H5P_DATASET_CREATE);
    builder->creation_key.size = 0;
    H5Pset_dset_no_attrs_hint(builder->creation, true);
    set_order(builder->creation, info);
    set_storage(builder->creation, info, flags);
    if (info->fill.size)
        set_fill(builder->creation, info);
    else
        buffer_append(&builder->creation_key, key.data, key.size);
    return builder->creation;
}

static hid_t space_of(const struct object_info *info)
{
    if (info->max_dims.size)
        return H5Screate_simple(info->fields.rank, info->dims,
                                (const hsize_t *)info->max_dims.data);
    return h5_space(info->fields.rank, info->dims, info->chunk ? info->fields.unlimited : 0);
}

static bool create_dataset(struct object_builder *builder, const char *path,
                           const struct object_info *info, unsigned flags, hid_t link)
{
    AUTO_H5 hid_t type = file_type(builder, info), space = space_of(info);
    hid_t creation = dataset_options(builder, info, flags);
    return keep_open(builder, path,
                     H5Dcreate2(builder->file, path, type, space, link, creation, H5P_DEFAULT)) >=
           0;
}

static bool create_group(struct object_builder *builder, const char *path,
                         const struct object_info *info, hid_t link)
{
    AUTO_H5 hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    set_order(creation, info);
    return keep_open(builder, path, H5Gcreate2(builder->file, path, link, creation, H5P_DEFAULT)) >=
           0;
}

static hid_t link_options(struct object_builder *builder, bool is_utf8)
{
    hid_t *options = &builder->link_options[is_utf8];
    if (!*options) {
        *options = H5Pcreate(H5P_LINK_CREATE);
        H5Pset_char_encoding(*options, is_utf8 ? H5T_CSET_UTF8 : H5T_CSET_ASCII);
    }
    return *options;
}

static bool create_object(struct object_builder *builder, const char *path,
                          const struct object_info *info, unsigned flags)
{
    hid_t file = builder->file, link = link_options(builder, info->fields.name_is_utf8);
    switch ((enum object_kind)info->fields.kind) {
    case KIND_GROUP:
        return text_equal(path, "/") || create_group(builder, path, info, link);
    case KIND_DATASET:
        return create_dataset(builder, path, info, flags, link);
    case KIND_TYPE:
        return H5Olink(named_type(builder, path), file, path, link, H5P_DEFAULT) >= 0;
    case KIND_SOFT_LINK:
        return H5Lcreate_soft(info->link_target, file, path, link, H5P_DEFAULT) >= 0;
    case KIND_HARD_LINK:
        return H5Lcreate_hard(file, info->link_target, file, path, link, H5P_DEFAULT) >= 0;
    case KIND_OUTSIDE_LINK:
        return H5Lcreate_external(info->link_file, info->link_target, file, path, link,
                                  H5P_DEFAULT) >= 0;
    case KIND_ATTRIBUTE:
        break;
    }
    return true;
}

bool object_builder_create(struct object_builder *builder, const char *path,
                           const struct object_info *info, unsigned flags)
{
    return create_object(builder, path, info, flags) &&
           (!info->comment ||
            H5Oset_comment(object_builder_open(builder, path), info->comment) >= 0);
}

bool object_builder_write(struct object_builder *builder, const char *path, const char *attribute,
                          const struct object_info *info, const void *values)
{
    bool is_empty = shape_volume(info->fields.rank, info->dims) == 0;
    AUTO_H5 hid_t type = type_decode(info->type);
    if (!attribute)
        return is_empty || H5Dwrite(object_builder_open(builder, path), type, H5S_ALL, H5S_ALL,
                                    H5P_DEFAULT, values) >= 0;
    AUTO_H5 hid_t stored_type = file_type(builder, info), space = space_of(info);
    AUTO_H5 hid_t creation = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    H5Pset_char_encoding(creation, info->fields.name_is_utf8 ? H5T_CSET_UTF8 : H5T_CSET_ASCII);
    AUTO_H5 hid_t made = H5Acreate2(object_builder_open(builder, path), attribute, stored_type,
                                    space, creation, H5P_DEFAULT);
    return made >= 0 && (is_empty || H5Awrite(made, type, values) >= 0);
}
