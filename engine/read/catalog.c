#include "read/catalog.h"

#include <string.h>
#include <xxhash.h>

#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

/* HDF5 has no empty attribute names, so that stands for the object itself. */
static void entry_key(struct buffer *key, const char *path, const char *attribute)
{
    attribute = attribute ? attribute : "";
    buffer_append(key, path, strlen(path) + 1);
    buffer_append(key, attribute, strlen(attribute) + 1);
}

uint32_t catalog_find(const struct catalog *catalog, const char *path, const char *attribute)
{
    AUTO_BUFFER struct buffer key = {0};
    entry_key(&key, path, attribute);
    return id_table_find(&catalog->entry_keys, key.data, key.size);
}

static uint32_t add_entry(struct catalog *catalog, struct bytes key)
{
    uint32_t id = id_table_add(&catalog->entry_keys, key.data, key.size);
    if (id == catalog->entries.count) {
        const char *path = (const char *)catalog->entry_keys.keys.at[id].data;
        const char *attribute = path + strlen(path) + 1;
        char *label = text_format("%s%s%s", path, *attribute ? "@" : "", attribute);
        vec_append(&catalog->entries, (struct entry){.path = path,
                                                     .attribute = *attribute ? attribute : NULL,
                                                     .label = label});
    }
    return id;
}

static uint32_t add_info(struct catalog *catalog, struct bytes encoded)
{
    uint32_t id = id_table_add(&catalog->info_keys, encoded.data, encoded.size);
    if (id == catalog->infos.count) {
        vec_append(&catalog->infos, (struct object_info){0});
        info_decode(catalog->info_keys.keys.at[id], vec_last(&catalog->infos));
    }
    return id;
}

int variants_compare(const void *left, const void *right)
{
    const struct variant *a = left, *b = right;
    int order = compare_u64(a->first_input, b->first_input);
    return order ? order : compare_u64(a->position, b->position);
}

static void add_variant(struct catalog *catalog, struct variant variant)
{
    const uint32_t key[] = {variant.entry, variant.info};
    uint32_t id = id_table_add(&catalog->variant_keys, key, sizeof key);
    if (id == catalog->variants.count) {
        vec_append(&catalog->variants, variant);
        return;
    }
    struct variant *known = &catalog->variants.at[id];
    if (variants_compare(&variant, known) < 0) {
        known->first_input = variant.first_input;
        known->position = variant.position;
    }
    known->inputs += variant.inputs;
    known->lacks_values |= variant.lacks_values;
    known->rows = saturating_add(known->rows, variant.rows);
    known->rows_fingerprint += variant.rows_fingerprint;
}

uint64_t rows_fingerprint(uint32_t input, uint64_t rows)
{
    const uint64_t input_rows[] = {input, rows};
    return rows ? XXH3_64bits(input_rows, sizeof input_rows) : 0;
}

uint64_t entry_rows_fingerprint(const struct entry *entry)
{
    uint64_t sum = 0;
    for_each_variant (variant, entry)
        sum += variant->rows_fingerprint;
    return sum;
}

uint64_t entry_inputs(const struct entry *entry)
{
    uint64_t inputs = 0;
    for_each_variant (variant, entry)
        inputs += variant->inputs;
    return inputs;
}

struct input_entry catalog_add(struct catalog *catalog, const char *path, const char *attribute,
                               const struct object_info *info, uint64_t rows, uint32_t input,
                               uint32_t position)
{
    AUTO_BUFFER struct buffer key = {0};
    AUTO_BUFFER struct buffer encoded = {0};
    entry_key(&key, path, attribute);
    info_encode(info, &encoded);
    uint32_t entry = add_entry(catalog, buffer_bytes(&key));
    uint32_t info_id = add_info(catalog, buffer_bytes(&encoded));

    add_variant(catalog, (struct variant){.entry = entry,
                                          .info = info_id,
                                          .first_input = input,
                                          .position = position,
                                          .inputs = 1,
                                          .rows = rows,
                                          .rows_fingerprint = rows_fingerprint(input, rows)});
    return (struct input_entry){.entry = entry, .input = input, .info = info_id, .rows = rows};
}

void catalog_add_variant(struct catalog *catalog, const struct catalog *from,
                         struct variant variant)
{
    variant.entry = add_entry(catalog, from->entry_keys.keys.at[variant.entry]);
    variant.info = add_info(catalog, from->info_keys.keys.at[variant.info]);
    add_variant(catalog, variant);
}

void catalog_encode(const struct catalog *catalog, struct buffer *encoded)
{
    put_u64(encoded, catalog->infos.count);
    vec_each (info, &catalog->info_keys.keys)
        put_bytes(encoded, *info);
    vec_each (variant, &catalog->variants) {
        put_bytes(encoded, catalog->entry_keys.keys.at[variant->entry]);
        put_struct(encoded, variant, sizeof *variant);
    }
}

void catalog_absorb(struct catalog *catalog, struct bytes encoded)
{
    size_t info_count = get_u64(&encoded);
    AUTO_FREE uint32_t *infos = xcalloc(info_count, sizeof *infos);
    for (size_t i = 0; i < info_count; i++)
        infos[i] = add_info(catalog, get_bytes(&encoded));
    while (encoded.size) {
        uint32_t entry = add_entry(catalog, get_bytes(&encoded));
        struct variant variant = *(const struct variant *)get_struct(&encoded, sizeof variant);
        variant.entry = entry;
        variant.info = infos[variant.info];
        add_variant(catalog, variant);
    }
}

static int compare_by_entry(const void *left, const void *right)
{
    const struct variant *a = left, *b = right;
    return a->entry == b->entry ? variants_compare(a, b) : compare_u64(a->entry, b->entry);
}

static uint32_t parent_of(const struct catalog *catalog, const struct entry *entry)
{
    if (entry->attribute)
        return catalog_find(catalog, entry->path, NULL);
    AUTO_FREE char *group = path_folder(entry->path);
    return text_equal(entry->path, "/") ? NOT_FOUND : catalog_find(catalog, group, NULL);
}

/* Takes out the component that starts at `offset`. */
static char *path_before_move(const char *path, size_t offset)
{
    const char *rest = strchrnul(path + offset + 1, '/');
    return offset || *rest ? text_format("%.*s%s", (int)offset, path, rest) : xstrdup("/");
}

void catalog_finalize(struct catalog *catalog)
{
    AUTO_BUFFER struct buffer encoded = {0};
    vec_sort(&catalog->variants, variants_compare);
    catalog_encode(catalog, &encoded);
    catalog_free(catalog);
    catalog_absorb(catalog, buffer_bytes(&encoded));
    id_table_free(&catalog->variant_keys);

    vec_sort(&catalog->variants, compare_by_entry);
    vec_each (variant, &catalog->variants) {
        struct entry *entry = &catalog->entries.at[variant->entry];
        if (entry->variant_count++ == 0) {
            entry->variants = variant;
            entry->parent = parent_of(catalog, entry);
            uint32_t is_moved = variant_info(catalog, variant)->fields.is_moved;
            entry->source = is_moved ? path_before_move(entry->path, is_moved - 1) : NULL;
        }
    }
}

uint32_t catalog_add_private(struct catalog *catalog, uint32_t model, struct bytes value)
{
    struct object_info info = catalog->infos.at[model];
    info.value = bytes_of(arena_copy(&catalog->private_values, value.data, value.size), value.size);
    info.missing_filter = NULL;
    vec_append(&catalog->infos, info);
    vec_append(&catalog->models, model);
    return (uint32_t)catalog->infos.count - 1;
}

uint32_t catalog_shared_info(const struct catalog *catalog, uint32_t info)
{
    size_t shared = catalog->infos.count - catalog->models.count;
    return info < shared ? info : catalog->models.at[info - shared];
}

void catalog_free(struct catalog *catalog)
{
    vec_each (entry, &catalog->entries) {
        free(entry->label);
        free(entry->source);
    }
    vec_each (info, &catalog->infos)
        free(info->missing_filter);
    free(catalog->entries.at);
    free(catalog->infos.at);
    free(catalog->variants.at);
    free(catalog->models.at);
    arena_free(&catalog->private_values);
    id_table_free(&catalog->entry_keys);
    id_table_free(&catalog->info_keys);
    id_table_free(&catalog->variant_keys);
    *catalog = (struct catalog){0};
}

bool entry_values_differ(const struct catalog *catalog, const struct entry *entry)
{
    for_each_variant (variant, entry) {
        if (!bytes_equal(variant_info(catalog, variant)->value,
                         variant_info(catalog, entry->variants)->value))
            return true;
    }
    return false;
}

const struct object_info *catalog_first_info(const struct catalog *catalog, const char *path,
                                             const char *attribute)
{
    uint32_t id = catalog_find(catalog, path, attribute);
    return id == NOT_FOUND ? NULL : variant_info(catalog, catalog->entries.at[id].variants);
}

const struct object_info *input_view_info(const struct input_view *view, const char *path,
                                          const char *attribute)
{
    uint32_t id = catalog_find(view->catalog, path, attribute);
    if (id == NOT_FOUND || !view->input_entries[id])
        return NULL;
    return &view->catalog->infos.at[view->input_entries[id]->info];
}

bool input_cursor_next(struct input_cursor *cursor)
{
    const struct input_entry *all = cursor->all->at;
    if (!cursor->view.input_entries)
        cursor->view.input_entries =
            xcalloc(cursor->view.catalog->entries.count, sizeof(struct input_entry *));
    for (; cursor->first < cursor->end; cursor->first++)
        cursor->view.input_entries[all[cursor->first].entry] = NULL;
    if (cursor->first == cursor->all->count)
        return false;
    cursor->input = all[cursor->first].input;
    for (; cursor->end < cursor->all->count && all[cursor->end].input == cursor->input;
         cursor->end++)
        cursor->view.input_entries[all[cursor->end].entry] = &all[cursor->end];
    return true;
}

void input_cursor_free(struct input_cursor *cursor)
{
    free(cursor->view.input_entries);
}

char *path_beside(const char *path, const char *name)
{
    AUTO_FREE char *group = path_folder(path);
    AUTO_FREE char *joined = path_join(group, name);
    AUTO_STRINGS strings components = {0};
    text_split(joined, '/', &components);
    struct buffer result = {0};
    vec_each (component, &components) {
        if (text_equal(*component, "..")) {
            while (result.size && result.data[--result.size] != '/')
                continue;
        } else if (**component && !text_equal(*component, ".")) {
            buffer_append_text(&result, "/");
            buffer_append_text(&result, *component);
        }
    }
    buffer_append_text(&result, result.size ? "" : "/");
    return buffer_take_text(&result);
}
