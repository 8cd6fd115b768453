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
    H5A_info_t info;
};
typedef VEC(struct attribute) attribute_list;

struct inventory {
    struct source *source;
    struct intern stacks; /* paths */
    struct catalog *catalog;
    holding_list *holdings;
    size_t first_holding;
    VEC(size_t) holding_of; /* by entry: 1 + its place in `holdings`, or 0 */
    struct header header;   /* with the next, of the object at hand */
    struct description description;
};

static const struct holding *find(const struct inventory *inventory, const char *path)
{
    uint32_t entry = catalog_find(inventory->catalog, path, NULL);
    size_t place = entry < inventory->holding_of.count ? inventory->holding_of.at[entry] : 0;
    return place ? &inventory->holdings->at[place - 1] : NULL;
}

static void add(struct inventory *inventory, const char *path, const char *attribute,
                const struct form *form, uint64_t rows)
{
    uint32_t position = (uint32_t)(inventory->holdings->count - inventory->first_holding);
    struct holding holding = catalog_add(inventory->catalog, path, attribute, form, rows,
                                         inventory->source->number, position);
    vec_append(inventory->holdings, holding);
    while (inventory->holding_of.count <= holding.entry)
        vec_append(&inventory->holding_of, 0);
    inventory->holding_of.at[holding.entry] = inventory->holdings->count;
}

/* Where per-rank moves only some objects, the groups above one may be missing. */
static void ensure_group(struct inventory *inventory, const char *path)
{
    if (find(inventory, path))
        return;
    AUTO_FREE char *parent = path_folder(path);
    if (!text_equal(path, "/"))
        ensure_group(inventory, parent);
    add(inventory, path, NULL, &(struct form){.facts.kind = KIND_GROUP}, 0);
}

static void add_described(struct inventory *inventory, const char *source_path,
                          const char *attribute)
{
    struct description *description = &inventory->description;
    struct form *form = &description->form;
    struct source *source = inventory->source;
    AUTO_FREE char *path = source_output_path(source, source_path, attribute);
    form->facts.is_moved = !text_equal(path, source_path);
    if (source->rules) {
        AUTO_FREE char *group = attribute ? xstrdup(path) : path_folder(path);
        if (attribute || !text_equal(path, "/"))
            ensure_group(inventory, group);
        if (form->link_target && !form->link_file && form->link_target[0] == '/')
            form->link_target = arena_adopt(&description->texts,
                                            source_output_path(source, form->link_target, NULL));
    }
    if (form->facts.kind == KIND_DATASET)
        description->dims[0] = 0;
    add(inventory, path, attribute, form, description->rows);
}

static herr_t collect(hid_t object, const char *name, const H5A_info_t *info, void *context)
{
    (void)object;
    vec_append((attribute_list *)context, (struct attribute){xstrdup(name), *info});
    return 0;
}

static int compare_attributes(const void *left, const void *right)
{
    const struct attribute *a = left, *b = right;
    return a->info.corder == b->info.corder ? strcmp(a->name, b->name)
                                            : compare_u64(a->info.corder, b->info.corder);
}

static void attributes_free(attribute_list *attributes)
{
    vec_each (attribute, attributes)
        free(attribute->name);
    free(attributes->at);
}

static bool list_attributes(hid_t object, attribute_list *attributes)
{
    H5O_info_t info;
    return H5Oget_info2(object, &info, H5O_INFO_NUM_ATTRS) >= 0 &&
           (info.num_attrs == 0 ||
            H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect, attributes) >= 0);
}

static bool says_dimension_scale(struct inventory *inventory, hid_t dataset)
{
    struct description class = {.form.facts.kind = KIND_ATTRIBUTE};
    AUTO_H5 hid_t attribute = H5Aopen(dataset, "CLASS", H5P_DEFAULT);
    bool is_read = describe_array(&class, inventory->source, attribute) &&
                   describe_value(&class, inventory->source, attribute, dataset);
    AUTO_FREE char *text = is_read ? form_text(&class.form) : NULL;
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
    struct form *form = &inventory->description.form;
    vec_each (attribute, attributes) {
        form->facts.meanings |= meaning_bit(attribute->name);
        if (text_equal(attribute->name, "CLASS"))
            form->facts.is_scale = says_dimension_scale(inventory, dataset);
    }
    vec_each (attribute, attributes) {
        bool is_list = text_equal(attribute->name, "DIMENSION_LIST");
        AUTO_H5 hid_t list = is_list ? H5Aopen(dataset, attribute->name, H5P_DEFAULT) : 0;
        if (is_list ? describe_scales(&inventory->description, inventory->source, list, dataset)
                    : form->facts.is_scale && text_equal(attribute->name, "REFERENCE_LIST"))
            attribute->name[0] = '\0';
    }
}

/* Describes a stack by one of its entries, so that it compares with those still to come. */
static bool describe_stack(struct inventory *inventory, hid_t dataset)
{
    struct description *description = &inventory->description;
    struct form *form = &description->form;
    if (form->facts.rank == 1 && !describe_value(description, inventory->source, dataset, dataset))
        return false;
    form->facts.stack_height = (uint32_t)description->rows;
    form->facts.rank--;
    form->facts.unlimited >>= 1;
    form->facts.chunks_direct = false;
    form->chunk = NULL;
    memmove(description->dims, description->dims + 1, (size_t)form->facts.rank * sizeof(hsize_t));
    description->rows = form->facts.rank ? description->dims[0] : 1;
    form->facts.is_empty = description->rows == 0;
    return true;
}

static bool is_stack(const struct inventory *inventory, const char *path)
{
    return intern_find(&inventory->stacks, path, strlen(path)) != NOT_FOUND;
}

static bool describe_dataset(struct inventory *inventory, const char *path, hid_t dataset)
{
    struct description *description = &inventory->description;
    if (!describe_array(description, inventory->source, dataset))
        return false;
    /* How an empty dataset is stored matters in its first input at most, and asking is slow. */
    bool is_known = description->form.facts.is_empty && !inventory->header.likeness_size &&
                    !inventory->source->rules &&
                    catalog_find(inventory->catalog, path, NULL) != NOT_FOUND;
    if (!is_known && !describe_storage(description, inventory->source, dataset))
        return false;
    memo_keep(&inventory->header, description);
    if (is_stack(inventory, path) && description->form.facts.rank > 0 && description->rows > 0 &&
        description->rows <= UINT32_MAX)
        return describe_stack(inventory, dataset);
    return !form_is_value(&description->form) ||
           describe_value(description, inventory->source, dataset, dataset);
}

static bool add_attribute(struct inventory *inventory, const char *path, hid_t object,
                          const struct attribute *attribute)
{
    struct description *description = &inventory->description;
    description_reset(description, &(struct form){.facts = {KIND_ATTRIBUTE, attribute->info.cset ==
                                                                                H5T_CSET_UTF8}});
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
    description->form.value = buffer_bytes(&description->value);
    return ok;
}

static bool glance(void *context, const char *path, haddr_t address, const struct form *form)
{
    struct inventory *inventory = context;
    header_read(inventory->source->raw, address, &inventory->header);
    description_reset(&inventory->description, form);
    if (is_stack(inventory, path) || !memo_recall(&inventory->header, &inventory->description))
        return false;
    add_described(inventory, path, NULL);
    return true;
}

static bool visit(void *context, const char *path, hid_t object, struct form *form,
                  struct error *error)
{
    struct inventory *inventory = context;
    struct description *description = &inventory->description;
    __attribute__((cleanup(attributes_free))) attribute_list attributes = {0};
    enum kind kind = form->facts.kind;
    description_reset(description, form);
    if (object >= 0 &&
        (!describe_object(description, object) || !list_attributes(object, &attributes) ||
         (kind == KIND_DATASET && !describe_dataset(inventory, path, object)) ||
         (kind == KIND_TYPE && !describe_array(description, inventory->source, object))))
        return fail(error, "%s cannot be read (%s), so the file is damaged", path, h5_reason());
    if (text_equal(path, "/") && !read_user_block(inventory))
        return fail(error, "its user block cannot be read: %s", strerror(errno));
    if (kind == KIND_DATASET)
        take_special_attributes(inventory, object, &attributes);
    add_described(inventory, path, NULL);

    vec_sort(&attributes, compare_attributes);
    vec_each (attribute, &attributes) {
        if (attribute->name[0] && !add_attribute(inventory, path, object, attribute))
            return fail(error, "%s@%s cannot be read (%s), so the file is damaged", path,
                        attribute->name, h5_reason());
    }
    return inventory->holdings->count - inventory->first_holding <= MAX_OBJECTS ||
           fail(error, "it holds more than the limit of %d objects; split it", MAX_OBJECTS);
}

bool inventory_take(struct source *source, const strings *stacks, struct catalog *catalog,
                    holding_list *holdings, struct error *error)
{
    struct inventory inventory = {source, .catalog = catalog, holdings,
                                  .first_holding = holdings->count};
    vec_each (path, stacks)
        intern_add(&inventory.stacks, *path, strlen(*path));
    struct object_names names = {0};
    bool ok =
        walk_file(source->file, &names, &(struct visitor){glance, visit, &inventory}, error) ||
        source_is_damaged(source, error);
    object_names_free(&names);
    description_free(&inventory.description);
    intern_free(&inventory.stacks);
    free(inventory.holding_of.at);
    return ok;
}

bool inventory_of_file(const struct input *file, struct catalog *catalog, struct error *error)
{
    struct source source = {.input = file};
    AUTO_VEC holding_list holdings = {0};
    bool ok = source_open(&source, false, error) &&
              inventory_take(&source, &(strings){0}, catalog, &holdings, error);
    source_close(&source);
    catalog_settle(catalog);
    return ok;
}
