#include "read/catalog_file.h"

#include <string.h>

#include "read/input_format.h"
#include "read/rule_match.h"
#include "read/size_limits.h"
#include "util/paths.h"
#include "util/text.h"

struct catalog_builder {
    const struct input_file *file;
    struct id_table stacks; /* paths */
    struct catalog *catalog;
    input_entry_list *input_entries;
    size_t first_input_entry; /* of this file */
    VEC(bool) is_in_file;     /* by entry */
};

static size_t entry_count(const struct catalog_builder *builder)
{
    return builder->input_entries->count - builder->first_input_entry;
}

static void add(struct catalog_builder *builder, const char *path, const char *attribute,
                const struct object_info *info, uint64_t rows)
{
    struct input_entry input_entry =
        catalog_add(builder->catalog, path, attribute, info, rows, builder->file->number,
                    (uint32_t)entry_count(builder));
    vec_append(builder->input_entries, input_entry);
    while (builder->is_in_file.count <= input_entry.entry)
        vec_append(&builder->is_in_file, false);
    builder->is_in_file.at[input_entry.entry] = true;
}

/* Where per-rank moves only some objects, the groups above one may be missing. */
static void ensure_group(struct catalog_builder *builder, const char *path)
{
    uint32_t entry = catalog_find(builder->catalog, path, NULL);
    if (entry < builder->is_in_file.count && builder->is_in_file.at[entry])
        return;
    AUTO_FREE char *parent = path_folder(path);
    if (!text_equal(path, "/"))
        ensure_group(builder, parent);
    add(builder, path, NULL, &(struct object_info){.fields.kind = KIND_GROUP}, 0);
}

void catalog_builder_add(struct catalog_builder *builder, const char *source_path,
                         const char *attribute, struct description *description)
{
    struct object_info *info = &description->info;
    const struct input_file *file = builder->file;
    AUTO_FREE char *path = input_file_output_path(file, source_path, attribute);
    size_t kept = 0;
    bool is_moved = !text_equal(path, source_path);
    if (is_moved)
        rule_match_move(file->rules, source_path, attribute, &kept);
    info->fields.is_moved = is_moved ? (uint32_t)kept + 1 : 0;
    if (file->rules) {
        AUTO_FREE char *group = attribute ? xstrdup(path) : path_folder(path);
        if (attribute || !text_equal(path, "/"))
            ensure_group(builder, group);
        if (info->link_target && !info->link_file && info->link_target[0] == '/')
            info->link_target = arena_adopt(&description->texts,
                                            input_file_output_path(file, info->link_target, NULL));
    }
    if (info->fields.kind == KIND_DATASET)
        description->dims[0] = 0;
    add(builder, path, attribute, info, description->rows);
}

bool catalog_builder_is_within_limit(const struct catalog_builder *builder, struct error *error)
{
    return entry_count(builder) <= MAX_OBJECTS ||
           fail(error, "it holds more than the limit of %d objects; split it", MAX_OBJECTS);
}

bool catalog_builder_is_stack(const struct catalog_builder *builder, const char *path)
{
    return id_table_find(&builder->stacks, path, strlen(path)) != NOT_FOUND;
}

bool catalog_builder_has_met(const struct catalog_builder *builder, const char *path)
{
    return !builder->file->rules && catalog_find(builder->catalog, path, NULL) != NOT_FOUND;
}

bool catalog_add_file(struct input_file *file, const strings *stacks, struct catalog *catalog,
                      input_entry_list *input_entries, struct error *error)
{
    struct catalog_builder builder = {.file = file,
                                      .catalog = catalog,
                                      .input_entries = input_entries,
                                      .first_input_entry = input_entries->count};
    vec_each (path, stacks)
        id_table_add(&builder.stacks, *path, strlen(*path));
    bool ok = file->format->catalog(file, &builder, error);
    id_table_free(&builder.stacks);
    free(builder.is_in_file.at);
    return ok;
}

bool catalog_of_file(const struct input *input, struct catalog *catalog, struct error *error)
{
    struct input_file file = {.input = input};
    AUTO_VEC input_entry_list input_entries = {0};
    if (!input_file_open(&file, false, error))
        return false;
    bool ok = catalog_add_file(&file, &(strings){0}, catalog, &input_entries, error);
    input_file_close(&file);
    catalog_finalize(catalog);
    return ok;
}
