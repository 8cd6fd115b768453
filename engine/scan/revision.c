#include "scan/revision.h"

#include <string.h>

#include "comm/comm.h"
#include "hdf5/type_convert.h"
#include "scan/shared_catalog.h"
#include "util/text.h"

struct edit {
    const char *path, *attribute;
    struct description description;
    bool is_new, is_removed, is_converted;
    struct conversion conversion;
};

static void put_key(struct buffer *key, const char *path, const char *attribute)
{
    put_string(key, path);
    put_string(key, attribute);
}

static struct edit *edit_of(struct revision *revision, const char *path, const char *attribute)
{
    AUTO_BUFFER struct buffer key = {0};
    put_key(&key, path, attribute);
    uint32_t id = id_table_add(&revision->keys, key.data, key.size);
    if (id < revision->edits.count)
        return revision->edits.at[id];

    struct edit *edit = arena_adopt(&revision->arena, xcalloc(1, sizeof *edit));
    vec_append(&revision->edits, edit);
    edit->path = arena_adopt(&revision->arena, xstrdup(path));
    edit->attribute = attribute ? arena_adopt(&revision->arena, xstrdup(attribute)) : NULL;
    const struct input_view *view = revision->view;
    const struct object_info *info = input_view_info(view, path, attribute);
    edit->is_new = !info;
    if (info)
        description_borrow(&edit->description, info,
                           view->input_entries[catalog_find(view->catalog, path, attribute)]->rows);
    return edit;
}

static struct edit *set_presence(struct revision *revision, const char *path, const char *attribute,
                                 bool is_present)
{
    uint32_t bit = unit_attribute_bit(attribute);
    if (bit) {
        uint32_t *bits = &edit_of(revision, path, NULL)->description.info.fields.unit_attributes;
        *bits = is_present ? *bits | bit : *bits & ~bit;
    }
    struct edit *edit = edit_of(revision, path, attribute);
    edit->is_removed = !is_present;
    return edit;
}

struct description *revision_edit(struct revision *revision, const char *path,
                                  const char *attribute)
{
    return &set_presence(revision, path, attribute, true)->description;
}

void revision_remove(struct revision *revision, const char *path, const char *attribute)
{
    set_presence(revision, path, attribute, false);
}

static struct bytes keep(struct revision *revision, struct bytes bytes)
{
    return bytes.size ? bytes_of(arena_copy(&revision->arena, bytes.data, bytes.size), bytes.size)
                      : (struct bytes){0};
}

static void retype_fill(struct description *description, struct bytes type)
{
    struct object_info *info = &description->info;
    AUTO_H5 hid_t from = type_decode(info->type), to = type_decode(type);
    AUTO_BUFFER struct buffer fill = {0};
    if (info->fill.size && !convert_packed(from, to, 1, info->fill, &fill))
        fill.size = 0;
    info->fill = arena_adopt_buffer(&description->texts, &fill);
}

struct description *revision_convert(struct revision *revision, const char *path,
                                     const struct conversion *conversion)
{
    struct edit *edit = edit_of(revision, path, NULL);
    struct conversion *all = &edit->conversion;
    if (!edit->is_converted)
        conversions_find(revision->conversions, revision->input, path, all);
    edit->is_converted = true;
    bool gains_axis = all->gains_axis || conversion->gains_axis;
    if (conversion->type.size) {
        *all = *conversion;
        all->type = keep(revision, conversion->type);
        all->code_maps = keep(revision, conversion->code_maps);
        all->values = keep(revision, conversion->values);
        retype_fill(&edit->description, conversion->type);
    }
    all->gains_axis = gains_axis;
    conversion_describe(conversion, &edit->description);
    return &edit->description;
}

/* What the revisions of this rank's inputs add up to. */
struct revised {
    struct catalog catalog;
    input_entry_list input_entries;
    struct buffer conversions;
    uint32_t position; /* within the input at hand */
};

static void add(struct revised *revised, uint32_t input, const char *path, const char *attribute,
                const struct object_info *info, uint64_t rows)
{
    vec_append(&revised->input_entries, catalog_add(&revised->catalog, path, attribute, info, rows,
                                                    input, revised->position++));
}

static void add_edited(struct revised *revised, uint32_t input, struct edit *edit)
{
    struct description *description = &edit->description;
    if (edit->is_removed)
        return;
    if (description->info.fields.kind == KIND_DATASET)
        description->dims[0] = 0;
    add(revised, input, edit->path, edit->attribute, &description->info, description->rows);
    if (edit->is_converted)
        put_conversion(&revised->conversions, input, edit->path, &edit->conversion);
}

static void add_input(struct revised *revised, const struct input_cursor *own,
                      const struct revision *revision)
{
    const struct catalog *catalog = own->view.catalog;
    AUTO_BUFFER struct buffer key = {0};
    revised->position = 0;
    for (size_t i = own->first; i < own->end; i++) {
        const struct input_entry *old = &own->all->at[i];
        const struct entry *entry = &catalog->entries.at[old->entry];
        key.size = 0;
        put_key(&key, entry->path, entry->attribute);
        uint32_t id = id_table_find(&revision->keys, key.data, key.size);
        if (id < revision->edits.count)
            add_edited(revised, own->input, revision->edits.at[id]);
        else
            add(revised, own->input, entry->path, entry->attribute, &catalog->infos.at[old->info],
                old->rows);
    }
    vec_each (edit, &revision->edits) {
        if ((*edit)->is_new)
            add_edited(revised, own->input, *edit);
    }
}

static void revision_free(struct revision *revision)
{
    vec_each (edit, &revision->edits)
        description_free(&(*edit)->description);
    free(revision->edits.at);
    id_table_free(&revision->keys);
    arena_free(&revision->arena);
}

static void revised_free(struct revised *revised)
{
    catalog_free(&revised->catalog);
    free(revised->input_entries.at);
    buffer_free(&revised->conversions);
}

static bool revise_own(const struct scan_result *scan, reviser *revise, void *context,
                       struct revised *revised, struct error *error)
{
    for_each_input (own, &scan->catalog, &scan->input_entries) {
        AUTO(revision_free)
        struct revision revision = {
            .input = own.input, .view = &own.view, .conversions = &scan->conversions};
        if (!revise(context, &revision, error))
            return false;
        add_input(revised, &own, &revision);
    }
    return true;
}

bool scan_revise(struct scan_result *scan, reviser *revise, void *context, struct error *error)
{
    AUTO(revised_free) struct revised revised = {0};
    if (!comm_all_ok(revise_own(scan, revise, context, &revised, error), error))
        return false;
    free(scan->input_entries.at);
    scan->input_entries = revised.input_entries;
    revised.input_entries.at = NULL;
    shared_catalog_make(scan, &revised.catalog);
    comm_allgather(&revised.conversions);
    conversions_absorb(&scan->conversions, &revised.conversions);
    return true;
}
