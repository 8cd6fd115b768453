#include "move/create_objects.h"

#include <hdf5_hl.h>

#include "comm/comm.h"
#include "hdf5/library.h"
#include "move/reference_write.h"

struct builder {
    struct output *output;
    const struct layout *layout;
    hid_t *named_types;    /* by object, once committed */
    hid_t link_options[2]; /* for ASCII and for UTF-8 names */

    /* Making properties takes as long as making a dataset, and neighbours mostly want the same. */
    struct buffer creation_key;
    hid_t creation;
};

/* A type may be used before its name comes up. */
static hid_t named_type(struct builder *builder, const struct object_layout *object)
{
    hid_t *type = &builder->named_types[object->id];
    if (!*type) {
        AUTO_H5 hid_t creation = H5Pcreate(H5P_DATATYPE_CREATE);
        H5Pset_obj_track_times(creation, false);
        *type = type_decode(object->type);
        H5Tcommit_anon(builder->output->file, *type, creation, H5P_DEFAULT);
    }
    return *type;
}

static hid_t file_type(struct builder *builder, const struct object_layout *object)
{
    hid_t type = type_decode(object->type);
    const char *path = object->info->type_path;
    const struct object_layout *named = path ? layout_find_kept(builder->layout, path) : NULL;
    if (!named)
        return type;
    AUTO_H5 hid_t definition = type_decode(named->type);
    if (H5Tequal(definition, type) <= 0)
        return type;
    h5_release(&type);
    type = named_type(builder, named);
    H5Iinc_ref(type);
    return type;
}

static void set_storage(hid_t creation, const struct object_layout *object)
{
    if (object->chunk) {
        H5Pset_chunk(creation, object->rank, object->chunk);
    } else if (object_is_array(object) && !object->has_pointers) {
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY); /* so that all ranks can write */
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    }
    /* HDF5 makes no dataset under a mandatory filter that it lacks. */
    filters_declare(creation, object->filters, object->is_undecodable ? H5Z_FLAG_OPTIONAL : 0);
}

static void set_fill(hid_t creation, const struct object_layout *object, struct bytes fill)
{
    AUTO_H5 hid_t type = type_decode(object->type);
    AUTO_FREE void *value = xcalloc(1, object->element_size);
    struct arena pieces = {0};
    struct error unused;
    if (packed_decode(type, 1, fill, NULL, value, &pieces, &unused))
        H5Pset_fill_value(creation, type, value);
    arena_free(&pieces);
}

static hid_t dataset_options(struct builder *builder, const struct object_layout *object)
{
    struct bytes fill = object->fill;
    if (object->action == ACTION_VALUE && bytes_equal(object->type, object->info->type))
        fill = object->info->fill;

    AUTO_BUFFER struct buffer key = {0};
    const uint64_t fields[] = {object->action, object->has_pointers, object->is_undecodable,
                               object->info->fields.attribute_order};
    put_struct(&key, fields, sizeof fields);
    put_bytes(&key,
              (struct bytes){.data = (const unsigned char *)object->chunk,
                             .size = object->chunk ? (size_t)object->rank * sizeof(hsize_t) : 0});
    put_bytes(&key, object->filters);
    if (!fill.size && bytes_equal(buffer_bytes(&key), buffer_bytes(&builder->creation_key)))
        return builder->creation;

    h5_release(&builder->creation);
    builder->creation = H5Pcreate(H5P_DATASET_CREATE);
    builder->creation_key.size = 0;
    H5Pset_dset_no_attrs_hint(builder->creation, true);
    output_set_order(builder->creation, object->info);
    set_storage(builder->creation, object);
    if (fill.size)
        set_fill(builder->creation, object, fill);
    else
        buffer_append(&builder->creation_key, key.data, key.size);
    return builder->creation;
}

static bool create_dataset(struct builder *builder, const struct object_layout *object, hid_t link)
{
    AUTO_H5 hid_t type = file_type(builder, object);
    AUTO_H5 hid_t space =
        h5_space(object->rank, object->dims, object->chunk ? object->unlimited : 0);
    AUTO_H5 hid_t dataset = H5Dcreate2(builder->output->file, object->entry->path, type, space,
                                       link, dataset_options(builder, object), H5P_DEFAULT);
    return dataset >= 0;
}

static bool create_group(const struct builder *builder, const struct object_layout *object,
                         hid_t link)
{
    if (object->entry->parent == NOT_FOUND)
        return true;
    AUTO_H5 hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    output_set_order(creation, object->info);
    AUTO_H5 hid_t group =
        H5Gcreate2(builder->output->file, object->entry->path, link, creation, H5P_DEFAULT);
    return group >= 0;
}

static bool create_object(struct builder *builder, const struct object_layout *object)
{
    const struct object_info *info = object->info;
    const char *path = object->entry->path;
    hid_t file = builder->output->file, link = builder->link_options[info->fields.name_is_utf8];
    switch ((enum object_kind)info->fields.kind) {
    case KIND_GROUP:
        return create_group(builder, object, link);
    case KIND_DATASET:
        return create_dataset(builder, object, link);
    case KIND_TYPE:
        return H5Olink(named_type(builder, object), file, path, link, H5P_DEFAULT) >= 0;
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

static bool write_attribute(struct builder *builder, const struct object_layout *object, hid_t type,
                            const void *values)
{
    AUTO_H5 hid_t stored_type = file_type(builder, object),
                  space = h5_space(object->rank, object->dims, 0);
    AUTO_H5 hid_t creation = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    H5Pset_char_encoding(creation,
                         object->info->fields.name_is_utf8 ? H5T_CSET_UTF8 : H5T_CSET_ASCII);
    hid_t owner =
        output_open_object(builder->output, &builder->layout->objects[object->entry->parent]);
    AUTO_H5 hid_t attribute =
        H5Acreate2(owner, object->entry->attribute, stored_type, space, creation, H5P_DEFAULT);
    return attribute >= 0 && (!object->value.size || H5Awrite(attribute, type, values) >= 0);
}

static bool write_value(struct builder *builder, const struct object_layout *object,
                        struct error *error)
{
    struct output *output = builder->output;
    uint64_t count = shape_volume(object->rank, object->dims);
    AUTO_H5 hid_t type = type_decode(object->type);
    AUTO_FREE void *values = xcalloc(count, object->element_size);
    struct references references = references_into(
        &(struct reference_writer){.file = output->file, .layout = builder->layout});
    AUTO(arena_free) struct arena memory = {0};
    if (!packed_decode(type, count, object->value, &references, values, &memory, error))
        return fail(error, "%s: %s: %s", object_first_input(builder->layout, object),
                    object->entry->label, error->text);
    if (object->entry->attribute)
        return write_attribute(builder, object, type, values) ||
               output_refused(output, object, error);
    if (count && H5Dwrite(output_open_object(output, object), type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                          values) < 0)
        return output_refused(output, object, error);

    /* Stacked scalars are an array to whoever verifies them. */
    struct box all;
    box_set(&all, object->rank, NULL, object->dims);
    return object->rank <= 0 || output_sum_written(output, object, &all, values, error);
}

static bool attach_scale(const struct builder *builder, const struct object_layout *object,
                         const char *path, unsigned axis)
{
    if (!layout_find_kept(builder->layout, path))
        return true;
    AUTO_H5 hid_t scale = H5Dopen2(builder->output->file, path, H5P_DEFAULT);
    return H5DSattach_scale(output_open_object(builder->output, object), scale, axis) >= 0;
}

static bool attach_scales(const struct builder *builder, const struct object_layout *object)
{
    bool gains_axis = object->rule_kind == RULE_STACK && !object->info->fields.stack_height;
    const struct output_object *dimension = builder->layout->plan->stack_dimension;
    if (gains_axis && dimension && object->rank > 0 &&
        !attach_scale(builder, object, dimension->entry->path, 0))
        return false;
    for (struct bytes rest = object->info->scales; rest.size;) {
        unsigned axis = (unsigned)get_u64(&rest) + gains_axis;
        if (!attach_scale(builder, object, get_string(&rest), axis))
            return false;
    }
    return true;
}

/* References and scales can point anywhere, so they wait until all objects exist. */
static bool build(struct builder *builder, struct error *error)
{
    struct output *output = builder->output;
    for_each_object (object, builder->layout) {
        if (object->action == ACTION_DROP)
            continue;
        if (!create_object(builder, object))
            return output_refused(output, object, error);
        const char *comment = object->info->comment;
        if (comment && H5Oset_comment(output_open_object(output, object), comment) < 0)
            return output_refused(output, object, error);
    }
    for_each_object (object, builder->layout) {
        if (object->action == ACTION_VALUE && !write_value(builder, object, error))
            return false;
    }
    for_each_object (object, builder->layout) {
        bool is_dataset =
            object->info->fields.kind == KIND_DATASET && object->action != ACTION_DROP;
        if (is_dataset && !attach_scales(builder, object))
            return output_refused(output, object, error);
    }
    return true;
}

static bool create_on_root(struct output *output, struct error *error)
{
    struct builder builder = {
        .output = output,
        .layout = output->layout,
        .named_types = xcalloc(output->layout->object_count, sizeof(hid_t)),
        .link_options = {H5Pcreate(H5P_LINK_CREATE), H5Pcreate(H5P_LINK_CREATE)}};
    H5Pset_char_encoding(builder.link_options[1], H5T_CSET_UTF8);
    bool ok = build(&builder, error);
    for (size_t i = 0; i < output->layout->object_count; i++)
        h5_release(&builder.named_types[i]);
    for (size_t i = 0; i < COUNT_OF(builder.link_options); i++)
        h5_release(&builder.link_options[i]);
    h5_release(&builder.creation);
    buffer_free(&builder.creation_key);

    free(builder.named_types);
    return ok;
}

bool create_objects(struct output *output, struct error *error)
{
    bool ok = true;
    if (comm_is_root())
        ok = output_check(output, create_on_root(output, error), error);
    return comm_all_ok(ok, error);
}
