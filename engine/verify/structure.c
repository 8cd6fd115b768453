#include "verify/structure.h"

#include <string.h>

#include "util/text.h"

/* How a dataset differs, or NULL. */
static const char *compare_dataset(const struct manifest_dataset *dataset,
                                   const struct catalog *catalog)
{
    uint32_t id = catalog_find(catalog, dataset->path, NULL);
    const struct object_info *info = catalog_first_info(catalog, dataset->path, NULL);
    if (!info || info->fields.kind != KIND_DATASET || info->problem)
        return "is missing";
    bool has_shape = info->fields.rank == dataset->rank;
    for (int axis = 0; has_shape && axis < dataset->rank; axis++)
        has_shape = dataset->dims[axis] ==
                    (axis ? info->dims[axis] : catalog->entries.at[id].variants->rows);
    AUTO_H5 hid_t type = type_decode(info->type);
    AUTO_FREE char *type_name = type_text(type);
    if (!has_shape || !text_equal(type_name, dataset->type))
        return "has not the shape and type in the manifest";
    return NULL;
}

static void compare_objects(const struct manifest *manifest, const struct catalog *catalog,
                            strings *differences)
{
    AUTO(manifest_free) struct manifest found = {0};
    manifest_describe_structure(&found, catalog);
    AUTO_FREE uint64_t *expected = xcalloc(catalog->entries.count, sizeof *expected);
    AUTO_FREE uint64_t *actual = xcalloc(catalog->entries.count, sizeof *actual);
    AUTO_FREE bool *is_listed = xcalloc(catalog->entries.count, sizeof *is_listed);
    vec_each (object, &found.objects)
        actual[catalog_find(catalog, object->path, NULL)] = object->checksum;

    AUTO(id_table_free) struct id_table datasets = {0};
    vec_each (dataset, &manifest->datasets) {
        uint32_t id = catalog_find(catalog, dataset->path, NULL);
        id_table_add(&datasets, dataset->path, strlen(dataset->path));
        if (id != NOT_FOUND)
            is_listed[id] = true;
    }
    vec_each (object, &manifest->objects) {
        uint32_t id = catalog_find(catalog, object->path, NULL);
        if (id != NOT_FOUND) {
            is_listed[id] = true;
            expected[id] = object->checksum;
        } else if (id_table_find(&datasets, object->path, strlen(object->path)) == NOT_FOUND) {
            vec_append(differences, text_format("%s is missing", object->path));
        }
    }
    vec_each (entry, &catalog->entries) {
        size_t id = (size_t)(entry - catalog->entries.at);
        bool is_link = variant_info(catalog, entry->variants)->link_target != NULL;
        if (!entry->attribute && !is_listed[id])
            vec_append(differences,
                       text_format("%s is a name that the manifest lacks", entry->path));
        else if (expected[id] != actual[id])
            vec_append(
                differences,
                text_format(
                    "%s %s", entry->path,
                    is_link ? "is a link to something other than in the manifest"
                    : id    ? "has an attribute that does not match the manifest"
                            : "has an attribute or a user block that does not match the manifest"));
    }
}

void structure_compare(const struct manifest *manifest, const struct catalog *catalog,
                       strings *differences, uint64_t *is_unfit)
{
    vec_each (dataset, &manifest->datasets) {
        const char *how = compare_dataset(dataset, catalog);
        is_unfit[dataset - manifest->datasets.at] = how != NULL;
        if (how)
            vec_append(differences, text_format("%s %s", dataset->path, how));
    }
    if (manifest_structure_checksum(catalog) == manifest->structure_checksum)
        return;
    size_t known = differences->count;
    if (manifest->objects.count) /* an older manifest has only the sum */
        compare_objects(manifest, catalog, differences);
    if (differences->count == known && !(known && manifest->objects.count))
        vec_append(
            differences,
            xstrdup("a name, a link, an attribute or the user block does not match the manifest"));
}
