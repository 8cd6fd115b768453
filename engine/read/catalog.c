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
    return intern_find(&catalog->entry_keys, key.data, key.size);
}

static uint32_t add_entry(struct catalog *catalog, struct bytes key)
{
    uint32_t id = intern_add(&catalog->entry_keys, key.data, key.size);
    if (id == catalog->entries.count) {
        const char *path = (const char *)catalog->entry_keys.keys.at[id].data;
        const char *attribute = path + strlen(path) + 1;
        char *label = text_format("%s%s%s", path, *attribute ? "@" : "", attribute);
        vec_append(&catalog->entries,
                   (struct entry){path, *attribute ? attribute : NULL, .label = label});
    }
    return id;
}

static uint32_t add_form(struct catalog *catalog, struct bytes encoded)
{
    uint32_t id = intern_add(&catalog->form_keys, encoded.data, encoded.size);
    if (id == catalog->forms.count) {
        vec_append(&catalog->forms, (struct form){0});
        form_decode(catalog->form_keys.keys.at[id], vec_last(&catalog->forms));
    }
    return id;
}

static int compare_places(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    int order = compare_u64(a->first_input, b->first_input);
    return order ? order : compare_u64(a->position, b->position);
}

static void add_use(struct catalog *catalog, struct use use)
{
    const uint32_t key[] = {use.entry, use.form};
    uint32_t id = intern_add(&catalog->use_keys, key, sizeof key);
    if (id == catalog->uses.count) {
        vec_append(&catalog->uses, use);
        return;
    }
    struct use *known = &catalog->uses.at[id];
    if (compare_places(&use, known) < 0) {
        known->first_input = use.first_input;
        known->position = use.position;
    }
    known->inputs += use.inputs;
    known->rows = saturating_add(known->rows, use.rows);
    known->rows_fingerprint += use.rows_fingerprint;
}

struct holding catalog_add(struct catalog *catalog, const char *path, const char *attribute,
                           const struct form *form, uint64_t rows, uint32_t input,
                           uint32_t position)
{
    AUTO_BUFFER struct buffer key = {0};
    AUTO_BUFFER struct buffer encoded = {0};
    entry_key(&key, path, attribute);
    form_encode(form, &encoded);
    uint32_t entry = add_entry(catalog, buffer_bytes(&key));
    uint32_t form_id = add_form(catalog, buffer_bytes(&encoded));
    const uint64_t place[] = {input, rows};
    uint64_t fingerprint = rows ? XXH3_64bits(place, sizeof place) : 0;
    add_use(catalog, (struct use){entry, form_id, input, position, 1, rows, fingerprint});
    return (struct holding){entry, input, form_id, rows};
}

void catalog_encode(const struct catalog *catalog, struct buffer *encoded)
{
    put_u64(encoded, catalog->forms.count);
    vec_each (form, &catalog->form_keys.keys)
        put_bytes(encoded, *form);
    vec_each (use, &catalog->uses) {
        put_bytes(encoded, catalog->entry_keys.keys.at[use->entry]);
        put_struct(encoded, use, sizeof *use);
    }
}

void catalog_absorb(struct catalog *catalog, struct bytes encoded)
{
    size_t form_count = get_u64(&encoded);
    AUTO_FREE uint32_t *forms = xcalloc(form_count, sizeof *forms);
    for (size_t i = 0; i < form_count; i++)
        forms[i] = add_form(catalog, get_bytes(&encoded));
    while (encoded.size) {
        uint32_t entry = add_entry(catalog, get_bytes(&encoded));
        struct use use = *(const struct use *)get_struct(&encoded, sizeof use);
        use.entry = entry;
        use.form = forms[use.form];
        add_use(catalog, use);
    }
}

static int compare_by_entry(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    return a->entry == b->entry ? compare_places(a, b) : compare_u64(a->entry, b->entry);
}

static uint32_t parent_of(const struct catalog *catalog, const struct entry *entry)
{
    if (entry->attribute)
        return catalog_find(catalog, entry->path, NULL);
    AUTO_FREE char *group = path_folder(entry->path);
    return text_equal(entry->path, "/") ? NOT_FOUND : catalog_find(catalog, group, NULL);
}

void catalog_settle(struct catalog *catalog)
{
    AUTO_BUFFER struct buffer encoded = {0};
    vec_sort(&catalog->uses, compare_places);
    catalog_encode(catalog, &encoded);
    catalog_free(catalog);
    catalog_absorb(catalog, buffer_bytes(&encoded));
    intern_free(&catalog->use_keys);

    vec_sort(&catalog->uses, compare_by_entry);
    vec_each (use, &catalog->uses) {
        struct entry *entry = &catalog->entries.at[use->entry];
        if (entry->use_count++ == 0) {
            entry->uses = use;
            entry->parent = parent_of(catalog, entry);
        }
    }
}

static uint32_t translate(const struct intern *from, const struct intern *to, uint32_t id)
{
    return intern_find(to, from->keys.at[id].data, from->keys.at[id].size);
}

void catalog_translate(const struct catalog *from, const struct catalog *to, holding_list *holdings)
{
    vec_each (holding, holdings) {
        holding->entry = translate(&from->entry_keys, &to->entry_keys, holding->entry);
        holding->form = translate(&from->form_keys, &to->form_keys, holding->form);
    }
}

void catalog_free(struct catalog *catalog)
{
    vec_each (entry, &catalog->entries)
        free(entry->label);
    free(catalog->entries.at);
    free(catalog->forms.at);
    free(catalog->uses.at);
    intern_free(&catalog->entry_keys);
    intern_free(&catalog->form_keys);
    intern_free(&catalog->use_keys);
    *catalog = (struct catalog){0};
}

const struct form *catalog_first_form(const struct catalog *catalog, const char *path,
                                      const char *attribute)
{
    uint32_t id = catalog_find(catalog, path, attribute);
    return id == NOT_FOUND ? NULL : use_form(catalog, catalog->entries.at[id].uses);
}

const struct form *view_form(const struct view *view, const char *path, const char *attribute)
{
    uint32_t id = catalog_find(view->catalog, path, attribute);
    if (id == NOT_FOUND || !view->holdings[id])
        return NULL;
    return &view->catalog->forms.at[view->holdings[id]->form];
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
