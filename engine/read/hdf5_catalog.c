#include "read/hdf5_catalog.h"

#include <errno.h>
#include <string.h>

#include "hdf5/library.h"
#include "read/header_cache.h"
#include "read/inspect.h"
#include "util/arith.h"
#include "util/text.h"

typedef VEC(struct stored_attribute) attribute_list;

struct cataloger {
    struct hdf5_file *file;
    struct catalog_builder *builder;
    struct heap_reader heaps;
    bool has_scales;

    /* Of the object at hand. */
    struct description description;
    attribute_list attributes;
    struct arena names;
    struct widened_cache cache;
};

static herr_t collect(hid_t object, const char *name, const H5A_info_t *info, void *context)
{
    (void)object;
    struct cataloger *cataloger = context;
    vec_append(&cataloger->attributes,
               (struct stored_attribute){.name = arena_adopt(&cataloger->names, xstrdup(name)),
                                         .order = info->corder,
                                         .name_is_utf8 = info->cset == H5T_CSET_UTF8});
    return 0;
}

static int compare_attributes(const void *left, const void *right)
{
    const struct stored_attribute *a = left, *b = right;
    return a->order == b->order ? strcmp(a->name, b->name) : compare_u64(a->order, b->order);
}

static bool list_attributes(struct cataloger *cataloger, struct hdf5_object *object)
{
    H5O_info_t info;
    if (object->header->lists_attributes) {
        vec_each (attribute, &object->header->attributes)
            vec_append(&cataloger->attributes, *attribute);
        return true;
    }
    hid_t id = hdf5_object_id(object);
    if (id < 0 || H5Oget_info2(id, &info, H5O_INFO_NUM_ATTRS) < 0)
        return false;
    h5_widen_cache(&cataloger->cache, id, info.num_attrs);
    return info.num_attrs == 0 ||
           H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect, cataloger) >= 0;
}

static bool describe_attribute(struct cataloger *cataloger, struct hdf5_object *owner,
                               const struct stored_attribute *attribute,
                               struct description *description)
{
    const struct object_info blank = {
        .fields = {.kind = KIND_ATTRIBUTE, .name_is_utf8 = attribute->name_is_utf8}};
    description_reset(description, &blank);
    const struct element_layout *layout = header_cache_find(attribute->key, description);
    if (layout && layout->stored_size == attribute->element_size &&
        inspect_stored_value(description, &cataloger->heaps, layout, attribute->values))
        return true;

    description_reset(description, &blank);
    if (hdf5_object_id(owner) < 0)
        return false;
    AUTO_H5 hid_t id = H5Aopen(owner->id, attribute->name, H5P_DEFAULT);
    if (id < 0 || !inspect_array(description, cataloger->file, id))
        return false;
    header_cache_add(attribute->key, description);
    return inspect_value(description, cataloger->file, id, owner->id);
}

static bool says_dimension_scale(struct cataloger *cataloger, struct hdf5_object *dataset,
                                 const struct stored_attribute *attribute)
{
    struct description class = {0};
    bool is_read = describe_attribute(cataloger, dataset, attribute, &class);
    AUTO_FREE char *text = is_read ? info_text(&class.info) : NULL;
    description_free(&class);
    return text_equal(text, "DIMENSION_SCALE");
}

/*
 * Notes the attributes that bear on the dataset itself. The two that tie datasets and dimension
 * scales together are dropped from the list, since attaching the scales makes them again.
 */
static void note_special_attributes(struct cataloger *cataloger, struct hdf5_object *dataset)
{
    attribute_list *attributes = &cataloger->attributes;
    struct object_info *info = &cataloger->description.info;
    vec_each (attribute, attributes) {
        info->fields.unit_attributes |= unit_attribute_bit(attribute->name);
        if (text_equal(attribute->name, "CLASS"))
            info->fields.is_scale = says_dimension_scale(cataloger, dataset, attribute);
    }
    if (hdf5_file_is_read_verbatim(cataloger->file))
        return;
    vec_each (attribute, attributes) {
        bool is_dropped = info->fields.is_scale && text_equal(attribute->name, "REFERENCE_LIST");
        if (text_equal(attribute->name, "DIMENSION_LIST")) {
            AUTO_H5 hid_t list = H5Aopen(hdf5_object_id(dataset), attribute->name, H5P_DEFAULT);
            is_dropped =
                inspect_scales(&cataloger->description, cataloger->file, list, dataset->id);
        }
        cataloger->has_scales |= is_dropped;
        if (is_dropped)
            attribute->name = "";
    }
}

/* Describes a stack by one of its entries, so that it compares with those still to come. */
static bool describe_stack(struct cataloger *cataloger, hid_t dataset)
{
    struct description *description = &cataloger->description;
    struct object_info *info = &description->info;
    if (info->fields.rank == 1 && !inspect_value(description, cataloger->file, dataset, dataset))
        return false;
    info->fields.stack_height = (uint32_t)description->rows;
    info->fields.rank--;
    info->fields.unlimited >>= 1;
    info->fields.chunks_direct = false;
    info->chunk = NULL;
    memmove(description->dims, description->dims + 1, (size_t)info->fields.rank * sizeof(hsize_t));
    description->rows = info->fields.rank ? description->dims[0] : 1;
    info->fields.is_empty = description->rows == 0;
    return true;
}

static bool ask_for_storage(struct cataloger *cataloger, const char *path,
                            struct hdf5_object *dataset)
{
    struct description *description = &cataloger->description;
    struct bytes key = buffer_bytes(&dataset->header->key);
    if (hdf5_object_id(dataset) < 0 || !inspect_array(description, cataloger->file, dataset->id))
        return false;
    /* How an empty dataset is stored matters in its first input at most, and asking is slow. */
    bool is_known = description->info.fields.is_empty && !key.size &&
                    !cataloger->file->owner->describes_all_storage &&
                    catalog_builder_has_met(cataloger->builder, path);
    if (!is_known && !inspect_storage(description, cataloger->file, dataset->id))
        return false;
    header_cache_add(key, description);
    return true;
}

static bool read_scalar(struct cataloger *cataloger, const struct hdf5_object *dataset,
                        const struct element_layout *layout)
{
    const struct storage *storage = &dataset->header->storage;
    AUTO_BUFFER struct buffer room = {0};
    struct bytes stored = object_header_values(dataset->header);
    if (storage->size != layout->stored_size || storage->size != dataset->header->element_size)
        return false;
    if (storage->layout == H5D_CONTIGUOUS &&
        vfd_peek_more(dataset->raw, storage->address, storage->size, &room))
        stored = buffer_bytes(&room);
    return inspect_stored_value(&cataloger->description, &cataloger->heaps, layout, stored);
}

static bool describe_dataset(struct cataloger *cataloger, const char *path,
                             struct hdf5_object *dataset)
{
    struct description *description = &cataloger->description;
    const struct element_layout *layout =
        inspect_header(description, cataloger->file, dataset->header);
    if (!layout && !ask_for_storage(cataloger, path, dataset))
        return false;
    if (catalog_builder_is_stack(cataloger->builder, path) && description->info.fields.rank > 0 &&
        description->rows > 0 && description->rows <= UINT32_MAX)
        return describe_stack(cataloger, hdf5_object_id(dataset));
    if (!info_is_value(&description->info) || (layout && read_scalar(cataloger, dataset, layout)))
        return true;
    return hdf5_object_id(dataset) >= 0 &&
           inspect_value(description, cataloger->file, dataset->id, dataset->id);
}

static bool describe_object(struct cataloger *cataloger, const char *path,
                            struct hdf5_object *object)
{
    struct description *description = &cataloger->description;
    const struct object_header *header = object->header;
    if (header->kind == HEADER_GROUP) {
        description->info.fields.link_order = header->link_order;
        description->info.fields.attribute_order = header->messages.attribute_order;
    }
    if (header->kind == HEADER_UNKNOWN && !inspect_object(description, object->id))
        return false;
    if (!list_attributes(cataloger, object))
        return false;
    if (description->info.fields.kind == KIND_DATASET)
        return describe_dataset(cataloger, path, object);
    if (description->info.fields.kind == KIND_TYPE)
        return inspect_array(description, cataloger->file, object->id);
    return true;
}

static bool add_attribute(struct cataloger *cataloger, const char *path, struct hdf5_object *object,
                          const struct stored_attribute *attribute)
{
    /* A dataset or a scale that was deleted leaves its reference behind in these. */
    cataloger->file->forgives_dangling =
        hdf5_file_is_read_verbatim(cataloger->file) &&
        text_index_in("DIMENSION_LIST, REFERENCE_LIST", ',', attribute->name) >= 0;
    bool ok = describe_attribute(cataloger, object, attribute, &cataloger->description);
    cataloger->file->forgives_dangling = false;
    if (ok)
        catalog_builder_add(cataloger->builder, path, attribute->name, &cataloger->description);
    return ok;
}

static bool read_user_block(struct cataloger *cataloger)
{
    struct description *description = &cataloger->description;
    size_t size = cataloger->file->signature.user_block_size;
    bool ok =
        read_at(cataloger->file->owner->fd, buffer_resize(&description->value, size), size, 0);
    description->info.value = buffer_bytes(&description->value);
    return ok;
}

static bool add_attributes(struct cataloger *cataloger, const char *path,
                           struct hdf5_object *object, struct error *error)
{
    vec_sort(&cataloger->attributes, compare_attributes);
    vec_each (attribute, &cataloger->attributes) {
        if (attribute->name[0] && attribute > cataloger->attributes.at &&
            text_equal(attribute[-1].name, attribute->name))
            return fail_with_code(error, ERROR_DAMAGED_INPUT,
                                  "%s has two attributes named %s, so the file is damaged", path,
                                  attribute->name);
        if (attribute->name[0] && !add_attribute(cataloger, path, object, attribute))
            return traverse_unreadable(path, attribute->name, error);
    }
    return true;
}

static bool add_object(struct cataloger *cataloger, const char *path, struct hdf5_object *object,
                       struct object_info *info, struct error *error)
{
    struct description *description = &cataloger->description;
    cataloger->attributes.count = 0;
    arena_free(&cataloger->names);
    description_reset(description, info);
    if (object && !describe_object(cataloger, path, object))
        return traverse_unreadable(path, NULL, error);
    if (text_equal(path, "/") && !read_user_block(cataloger))
        return fail_with_code(error, error_code_of_errno(errno),
                              "its user block cannot be read: %s", strerror(errno));
    if (object && info->fields.kind == KIND_DATASET)
        note_special_attributes(cataloger, object);
    catalog_builder_add(cataloger->builder, path, NULL, &cataloger->description);
    if (object && !add_attributes(cataloger, path, object, error))
        return false;
    if (vfd_ran_short())
        return traverse_unreadable(path, NULL, error);
    return catalog_builder_is_within_limit(cataloger->builder, error);
}

static bool visit(void *context, const char *path, struct hdf5_object *object,
                  struct object_info *info, struct error *error)
{
    struct cataloger *cataloger = context;
    bool ok = add_object(cataloger, path, object, info, error);
    h5_restore_cache(&cataloger->cache);
    return ok;
}

bool hdf5_catalog(struct input_file *file, struct catalog_builder *builder, struct error *error)
{
    struct cataloger cataloger = {.file = file->state, .builder = builder};
    struct traverse_visitor visitor = {.visit = visit, .context = &cataloger};
    struct object_names names = {.stays_in_file = file->input->is_read_verbatim};
    if (cataloger.file->raw)
        heap_reader_use(&cataloger.heaps, vfd_extent_of(cataloger.file->raw));
    bool ok = traverse_file(cataloger.file->id, cataloger.file->raw, &names, &visitor, error);
    file->is_catalog_verbatim = !file->rules && !names.linked.count && !cataloger.has_scales &&
                                !cataloger.file->has_regions;
    object_names_free(&names);
    description_free(&cataloger.description);
    heap_reader_free(&cataloger.heaps);
    arena_free(&cataloger.names);
    free(cataloger.attributes.at);
    return ok || input_file_blame(file, error);
}
