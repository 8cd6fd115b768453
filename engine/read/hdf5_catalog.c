#include "read/hdf5_catalog.h"

#include <errno.h>
#include <string.h>

#include "read/header_cache.h"
#include "read/inspect.h"
#include "util/arith.h"
#include "util/text.h"

struct attribute {
    char *name;
    H5A_info_t h5_info;
};
typedef VEC(struct attribute) attribute_list;

struct cataloger {
    struct hdf5_file *file;
    struct catalog_builder *builder;
    struct object_header header; /* with the next, of the object at hand */
    struct description description;
    bool has_scales;
};

static herr_t collect(hid_t object, const char *name, const H5A_info_t *h5_info, void *context)
{
    (void)object;
    vec_append((attribute_list *)context,
               (struct attribute){.name = xstrdup(name), .h5_info = *h5_info});
    return 0;
}

static int compare_attributes(const void *left, const void *right)
{
    const struct attribute *a = left, *b = right;
    return a->h5_info.corder == b->h5_info.corder
               ? strcmp(a->name, b->name)
               : compare_u64(a->h5_info.corder, b->h5_info.corder);
}

static void attributes_free(attribute_list *attributes)
{
    vec_each (attribute, attributes)
        free(attribute->name);
    free(attributes->at);
}

static bool list_attributes(hid_t object, attribute_list *attributes)
{
    H5O_info_t h5_info;
    if (H5Oget_info2(object, &h5_info, H5O_INFO_NUM_ATTRS) < 0)
        return false;
    return h5_info.num_attrs == 0 ||
           H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect, attributes) >= 0;
}

static bool describe_attribute(struct description *description, struct hdf5_file *file,
                               hid_t attribute, hid_t owner)
{
    if (!inspect_array(description, file, attribute))
        return false;
    return inspect_value(description, file, attribute, owner);
}

static bool says_dimension_scale(struct cataloger *cataloger, hid_t dataset)
{
    struct description class = {.info.fields.kind = KIND_ATTRIBUTE};
    AUTO_H5 hid_t attribute = H5Aopen(dataset, "CLASS", H5P_DEFAULT);
    bool is_read = describe_attribute(&class, cataloger->file, attribute, dataset);
    AUTO_FREE char *text = is_read ? info_text(&class.info) : NULL;
    description_free(&class);
    return text_equal(text, "DIMENSION_SCALE");
}

/*
 * Notes the attributes that bear on the dataset itself. The two that tie datasets and dimension
 * scales together are dropped from the list, since attaching the scales makes them again.
 */
static void note_special_attributes(struct cataloger *cataloger, hid_t dataset,
                                    attribute_list *attributes)
{
    struct object_info *info = &cataloger->description.info;
    vec_each (attribute, attributes) {
        info->fields.unit_attributes |= unit_attribute_bit(attribute->name);
        if (text_equal(attribute->name, "CLASS"))
            info->fields.is_scale = says_dimension_scale(cataloger, dataset);
    }
    if (hdf5_file_is_read_verbatim(cataloger->file))
        return;
    vec_each (attribute, attributes) {
        bool is_dropped = info->fields.is_scale && text_equal(attribute->name, "REFERENCE_LIST");
        if (text_equal(attribute->name, "DIMENSION_LIST")) {
            AUTO_H5 hid_t list = H5Aopen(dataset, attribute->name, H5P_DEFAULT);
            is_dropped = inspect_scales(&cataloger->description, cataloger->file, list, dataset);
        }
        cataloger->has_scales |= is_dropped;
        if (is_dropped)
            attribute->name[0] = '\0';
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

static bool describe_dataset(struct cataloger *cataloger, const char *path, hid_t dataset)
{
    struct description *description = &cataloger->description;
    if (!inspect_array(description, cataloger->file, dataset))
        return false;
    /* How an empty dataset is stored matters in its first input at most, and asking is slow. */
    bool is_known = description->info.fields.is_empty && !cataloger->header.cache_key_size &&
                    !cataloger->file->owner->describes_all_storage &&
                    catalog_builder_has_met(cataloger->builder, path);
    if (!is_known && !inspect_storage(description, cataloger->file, dataset))
        return false;
    header_cache_add(&cataloger->header, description);
    if (catalog_builder_is_stack(cataloger->builder, path) && description->info.fields.rank > 0 &&
        description->rows > 0 && description->rows <= UINT32_MAX)
        return describe_stack(cataloger, dataset);
    return !info_is_value(&description->info) ||
           inspect_value(description, cataloger->file, dataset, dataset);
}

static bool describe_object(struct cataloger *cataloger, const char *path, hid_t object,
                            attribute_list *attributes)
{
    struct description *description = &cataloger->description;
    if (!inspect_object(description, object))
        return false;
    if (!list_attributes(object, attributes))
        return false;
    if (description->info.fields.kind == KIND_DATASET)
        return describe_dataset(cataloger, path, object);
    if (description->info.fields.kind == KIND_TYPE)
        return inspect_array(description, cataloger->file, object);
    return true;
}

static bool add_attribute(struct cataloger *cataloger, const char *path, hid_t object,
                          const struct attribute *attribute)
{
    struct description *description = &cataloger->description;
    description_reset(description,
                      &(struct object_info){
                          .fields = {.kind = KIND_ATTRIBUTE,
                                     .name_is_utf8 = attribute->h5_info.cset == H5T_CSET_UTF8}});
    AUTO_H5 hid_t id = H5Aopen(object, attribute->name, H5P_DEFAULT);
    /* A dataset or a scale that was deleted leaves its reference behind in these. */
    cataloger->file->forgives_dangling =
        hdf5_file_is_read_verbatim(cataloger->file) &&
        text_index_in("DIMENSION_LIST, REFERENCE_LIST", ',', attribute->name) >= 0;
    bool ok = id >= 0 && describe_attribute(description, cataloger->file, id, object);
    cataloger->file->forgives_dangling = false;
    if (ok)
        catalog_builder_add(cataloger->builder, path, attribute->name, description);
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

static bool try_cache(void *context, const char *path, haddr_t address,
                      const struct object_info *info)
{
    struct cataloger *cataloger = context;
    object_header_read(cataloger->file->raw, address, &cataloger->header);
    description_reset(&cataloger->description, info);
    if (catalog_builder_is_stack(cataloger->builder, path) ||
        !header_cache_find(&cataloger->header, &cataloger->description))
        return false;
    catalog_builder_add(cataloger->builder, path, NULL, &cataloger->description);
    return true;
}

static bool visit(void *context, const char *path, hid_t object, struct object_info *info,
                  struct error *error)
{
    struct cataloger *cataloger = context;
    struct description *description = &cataloger->description;
    AUTO(attributes_free) attribute_list attributes = {0};
    description_reset(description, info);
    if (object >= 0 && !describe_object(cataloger, path, object, &attributes))
        return traverse_unreadable(path, NULL, error);
    if (text_equal(path, "/") && !read_user_block(cataloger))
        return fail_with_code(error, error_code_of_errno(errno),
                              "its user block cannot be read: %s", strerror(errno));
    if (info->fields.kind == KIND_DATASET)
        note_special_attributes(cataloger, object, &attributes);
    catalog_builder_add(cataloger->builder, path, NULL, &cataloger->description);

    vec_sort(&attributes, compare_attributes);
    vec_each (attribute, &attributes) {
        if (attribute->name[0] && !add_attribute(cataloger, path, object, attribute))
            return traverse_unreadable(path, attribute->name, error);
    }
    if (vfd_ran_short())
        return traverse_unreadable(path, NULL, error);
    return catalog_builder_is_within_limit(cataloger->builder, error);
}

bool hdf5_catalog(struct input_file *file, struct catalog_builder *builder, struct error *error)
{
    struct cataloger cataloger = {.file = file->state, .builder = builder};
    struct traverse_visitor visitor = {
        .try_cache = try_cache, .visit = visit, .context = &cataloger};
    struct object_names names = {.stays_in_file = file->input->is_read_verbatim};
    bool ok = traverse_file(cataloger.file->id, &names, &visitor, error);
    file->is_catalog_verbatim = !file->rules && !names.linked.count && !cataloger.has_scales &&
                                !cataloger.file->has_regions;
    object_names_free(&names);
    description_free(&cataloger.description);
    return ok || input_file_blame(file, error);
}
