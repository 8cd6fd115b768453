#include "read/catalog_file.h"

#include <errno.h>
#include <string.h>

#include "hdf5/library.h"
#include "read/header_cache.h"
#include "read/inspect.h"
#include "read/size_limits.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

struct attribute {
    char *name;
    H5A_info_t h5_info;
};
typedef VEC(struct attribute) attribute_list;

struct inventory {
    struct input_file *source;
    struct id_table stacks; /* paths */
    struct catalog *catalog;
    input_entry_list *input_entries;
    size_t first_input_entry;
    VEC(size_t) input_entry_of;  /* by entry: 1 + its place in `input_entries`, or 0 */
    struct object_header header; /* with the next, of the object at hand */
    struct description description;
};

static const struct input_entry *find(const struct inventory *inventory, const char *path)
{
    uint32_t entry = catalog_find(inventory->catalog, path, NULL);
    size_t place =
        entry < inventory->input_entry_of.count ? inventory->input_entry_of.at[entry] : 0;
    return place ? &inventory->input_entries->at[place - 1] : NULL;
}

static void add(struct inventory *inventory, const char *path, const char *attribute,
                const struct object_info *info, uint64_t rows)
{
    uint32_t position = (uint32_t)(inventory->input_entries->count - inventory->first_input_entry);
    struct input_entry input_entry = catalog_add(inventory->catalog, path, attribute, info, rows,
                                                 inventory->source->number, position);
    vec_append(inventory->input_entries, input_entry);
    while (inventory->input_entry_of.count <= input_entry.entry)
        vec_append(&inventory->input_entry_of, 0);
    inventory->input_entry_of.at[input_entry.entry] = inventory->input_entries->count;
}

/* Where per-rank moves only some objects, the groups above one may be missing. */
static void ensure_group(struct inventory *inventory, const char *path)
{
    if (find(inventory, path))
        return;
    AUTO_FREE char *parent = path_folder(path);
    if (!text_equal(path, "/"))
        ensure_group(inventory, parent);
    add(inventory, path, NULL, &(struct object_info){.fields.kind = KIND_GROUP}, 0);
}

static void add_described(struct inventory *inventory, const char *source_path,
                          const char *attribute)
{
    struct description *description = &inventory->description;
    struct object_info *info = &description->info;
    struct input_file *source = inventory->source;
    AUTO_FREE char *path = input_file_output_path(source, source_path, attribute);
    info->fields.is_moved = !text_equal(path, source_path);
    if (source->rules) {
        AUTO_FREE char *group = attribute ? xstrdup(path) : path_folder(path);
        if (attribute || !text_equal(path, "/"))
            ensure_group(inventory, group);
        if (info->link_target && !info->link_file && info->link_target[0] == '/')
            info->link_target = arena_adopt(
                &description->texts, input_file_output_path(source, info->link_target, NULL));
    }
    if (info->fields.kind == KIND_DATASET)
        description->dims[0] = 0;
    add(inventory, path, attribute, info, description->rows);
}

static herr_t collect(hid_t object, const char *name, const H5A_info_t *h5_info, void *context)
{
    (void)object;
    vec_append((attribute_list *)context, (struct attribute){xstrdup(name), *h5_info});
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
    return H5Oget_info2(object, &h5_info, H5O_INFO_NUM_ATTRS) >= 0 &&
           (h5_info.num_attrs == 0 ||
            H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect, attributes) >= 0);
}

static bool says_dimension_scale(struct inventory *inventory, hid_t dataset)
{
    struct description class = {.info.fields.kind = KIND_ATTRIBUTE};
    AUTO_H5 hid_t attribute = H5Aopen(dataset, "CLASS", H5P_DEFAULT);
    bool is_read = describe_array(&class, inventory->source, attribute) &&
                   describe_value(&class, inventory->source, attribute, dataset);
    AUTO_FREE char *text = is_read ? info_text(&class.info) : NULL;
    description_free(&class);
    return text_equal(text, "DIMENSION_SCALE");
}

/*
 * Notes the attributes that bear on the dataset itself. The two that tie datasets and dimension
 * scales together are struck from the list, since attaching the scales makes them again.
 */
static void take_special_attributes(struct inventory *inventory, hid_t dataset,
                                    attribute_list *attributes)
{
    struct object_info *info = &inventory->description.info;
    vec_each (attribute, attributes) {
        info->fields.unit_attributes |= unit_attribute_bit(attribute->name);
        if (text_equal(attribute->name, "CLASS"))
            info->fields.is_scale = says_dimension_scale(inventory, dataset);
    }
    vec_each (attribute, attributes) {
        bool is_list = text_equal(attribute->name, "DIMENSION_LIST");
        AUTO_H5 hid_t list = is_list ? H5Aopen(dataset, attribute->name, H5P_DEFAULT) : 0;
        if (is_list ? describe_scales(&inventory->description, inventory->source, list, dataset)
                    : info->fields.is_scale && text_equal(attribute->name, "REFERENCE_LIST"))
            attribute->name[0] = '\0';
    }
}

/* Describes a stack by one of its entries, so that it compares with those still to come. */
static bool describe_stack(struct inventory *inventory, hid_t dataset)
{
    struct description *description = &inventory->description;
    struct object_info *info = &description->info;
    if (info->fields.rank == 1 && !describe_value(description, inventory->source, dataset, dataset))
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

static bool is_stack(const struct inventory *inventory, const char *path)
{
    return id_table_find(&inventory->stacks, path, strlen(path)) != NOT_FOUND;
}

static bool describe_dataset(struct inventory *inventory, const char *path, hid_t dataset)
{
    struct description *description = &inventory->description;
    if (!describe_array(description, inventory->source, dataset))
        return false;
    /* How an empty dataset is stored matters in its first input at most, and asking is slow. */
    bool is_known = description->info.fields.is_empty && !inventory->header.cache_key_size &&
                    !inventory->source->rules &&
                    catalog_find(inventory->catalog, path, NULL) != NOT_FOUND;
    if (!is_known && !describe_storage(description, inventory->source, dataset))
        return false;
    header_cache_add(&inventory->header, description);
    if (is_stack(inventory, path) && description->info.fields.rank > 0 && description->rows > 0 &&
        description->rows <= UINT32_MAX)
        return describe_stack(inventory, dataset);
    return !info_is_value(&description->info) ||
           describe_value(description, inventory->source, dataset, dataset);
}

static bool add_attribute(struct inventory *inventory, const char *path, hid_t object,
                          const struct attribute *attribute)
{
    struct description *description = &inventory->description;
    description_reset(description,
                      &(struct object_info){
                          .fields = {KIND_ATTRIBUTE, attribute->h5_info.cset == H5T_CSET_UTF8}});
    AUTO_H5 hid_t id = H5Aopen(object, attribute->name, H5P_DEFAULT);
    if (id < 0 || !describe_array(description, inventory->source, id) ||
        !describe_value(description, inventory->source, id, object))
        return false;
    add_described(inventory, path, attribute->name);
    return true;
}

static bool read_user_block(struct inventory *inventory)
{
    struct description *description = &inventory->description;
    size_t size = inventory->source->signature.user_block_size;
    bool ok = read_at(inventory->source->fd, buffer_resize(&description->value, size), size, 0);
    description->info.value = buffer_bytes(&description->value);
    return ok;
}

static bool try_cache(void *context, const char *path, haddr_t address,
                      const struct object_info *info)
{
    struct inventory *inventory = context;
    object_header_read(inventory->source->raw, address, &inventory->header);
    description_reset(&inventory->description, info);
    if (is_stack(inventory, path) ||
        !header_cache_find(&inventory->header, &inventory->description))
        return false;
    add_described(inventory, path, NULL);
    return true;
}

static bool visit(void *context, const char *path, hid_t object, struct object_info *info,
                  struct error *error)
{
    struct inventory *inventory = context;
    struct description *description = &inventory->description;
    __attribute__((cleanup(attributes_free))) attribute_list attributes = {0};
    enum object_kind kind = info->fields.kind;
    description_reset(description, info);
    if (object >= 0 &&
        (!describe_object(description, object) || !list_attributes(object, &attributes) ||
         (kind == KIND_DATASET && !describe_dataset(inventory, path, object)) ||
         (kind == KIND_TYPE && !describe_array(description, inventory->source, object))))
        return traverse_unreadable(path, NULL, error);
    if (text_equal(path, "/") && !read_user_block(inventory))
        return fail_with_code(error, error_code_of_errno(errno),
                              "its user block cannot be read: %s", strerror(errno));
    if (kind == KIND_DATASET)
        take_special_attributes(inventory, object, &attributes);
    add_described(inventory, path, NULL);

    vec_sort(&attributes, compare_attributes);
    vec_each (attribute, &attributes) {
        if (attribute->name[0] && !add_attribute(inventory, path, object, attribute))
            return traverse_unreadable(path, attribute->name, error);
    }
    if (vfd_ran_short())
        return traverse_unreadable(path, NULL, error);
    return inventory->input_entries->count - inventory->first_input_entry <= MAX_OBJECTS ||
           fail(error, "it holds more than the limit of %d objects; split it", MAX_OBJECTS);
}

bool catalog_add_file(struct input_file *source, const strings *stacks, struct catalog *catalog,
                      input_entry_list *input_entries, struct error *error)
{
    struct inventory inventory = {source, .catalog = catalog, input_entries,
                                  .first_input_entry = input_entries->count};
    vec_each (path, stacks)
        id_table_add(&inventory.stacks, *path, strlen(*path));
    struct object_names names = {0};
    bool ok = traverse_file(source->file, &names, &(struct visitor){try_cache, visit, &inventory},
                            error) ||
              input_file_blame(source, error);
    object_names_free(&names);
    description_free(&inventory.description);
    id_table_free(&inventory.stacks);
    free(inventory.input_entry_of.at);
    return ok;
}

bool catalog_of_file(const struct input *file, struct catalog *catalog, struct error *error)
{
    struct input_file source = {.input = file};
    AUTO_VEC input_entry_list input_entries = {0};
    bool ok = input_file_open(&source, false, error) &&
              catalog_add_file(&source, &(strings){0}, catalog, &input_entries, error);
    input_file_close(&source);
    catalog_finalize(catalog);
    return ok;
}
