/*
 * The conditions named-by= and rows-of=, for formats whose attributes name their datasets. Any
 * attribute may name any dataset, so each condition is worked out once, for the whole catalog.
 */
#include <string.h>

#include "comm/comm.h"
#include "conventions/steps.h"
#include "read/size_limits.h"
#include "util/paths.h"
#include "util/text.h"

static const struct object_info *first_info(const struct catalog *catalog,
                                            const struct entry *entry)
{
    return variant_info(catalog, entry->variants);
}

/* Adds the path of what `path` leads to, since rules go by that. */
static void add_target(const struct catalog *catalog, const char *path, struct id_table *paths)
{
    AUTO_FREE char *target = xstrdup(path);
    for (int hop = 0; hop < MAX_LINK_HOPS; hop++) {
        const struct object_info *info = catalog_first_info(catalog, target, NULL);
        if (!info || !info->link_target || info->link_file)
            break;
        AUTO_FREE char *link = target;
        target = path_beside(link, info->link_target);
    }
    id_table_add(paths, target, strlen(target));
}

/* One text may list several, with colons or commas between. */
static void list_names(const struct object_info *info, strings *names)
{
    AUTO_STRINGS strings texts = {0};
    info_texts(info, &texts);
    vec_each (text, &texts) {
        for (char *comma = strchr(*text, ','); comma; comma = strchr(comma, ','))
            *comma = ':';
        text_split(*text, ':', names);
    }
}

/* A dataset's attribute names its siblings or, if it is 1, the dataset itself. */
static void add_named(const struct test *test, const struct catalog *catalog,
                      const struct entry *attribute, struct id_table *paths)
{
    const struct object_info *info = first_info(catalog, attribute);
    bool is_of_group =
        catalog_first_info(catalog, attribute->path, NULL)->fields.kind == KIND_GROUP;
    AUTO_FREE char *inside =
        is_of_group ? path_join(attribute->path, ".") : xstrdup(attribute->path);
    AUTO_STRINGS strings names = {0};
    list_names(info, &names);
    if (!is_of_group &&
        (info_number_at(info, -1) == 1 || (names.count == 1 && text_equal(names.at[0], "1"))))
        add_target(catalog, attribute->path, paths);
    size_t first = (size_t)test->first_name;
    for (size_t i = first; i < names.count && (i == first || test->takes_later_names); i++) {
        AUTO_FREE char *path = path_beside(inside, text_trim(names.at[i]));
        add_target(catalog, path, paths);
    }
}

static bool is_array(const struct catalog *catalog, const struct entry *entry)
{
    const struct object_fields *fields = &first_info(catalog, entry)->fields;
    return fields->kind == KIND_DATASET && fields->rank > 0;
}

static bool is_among(const struct id_table *table, const void *key, size_t size)
{
    return id_table_find(table, key, size) != NOT_FOUND;
}

/* Adds the arrays that only some inputs have, and that have the rows of a named one in all those.
 */
static void add_partial_arrays(struct test *test, const struct scan_result *scan,
                               const struct id_table *named)
{
    const struct catalog *catalog = &scan->catalog;
    const struct input_entry *all = scan->input_entries.at;
    AUTO_FREE uint64_t *matches = xcalloc(catalog->entries.count, sizeof *matches);
    for_each_input (own, catalog, &scan->input_entries) {
        AUTO(id_table_free) struct id_table row_counts = {0};
        for (size_t i = own.first; i < own.end; i++) {
            const struct entry *entry = &catalog->entries.at[all[i].entry];
            if (is_array(catalog, entry) && is_among(named, entry->path, strlen(entry->path)))
                id_table_add(&row_counts, &all[i].rows, sizeof all[i].rows);
        }
        for (size_t i = own.first; i < own.end; i++)
            matches[all[i].entry] += is_among(&row_counts, &all[i].rows, sizeof all[i].rows);
    }
    comm_allreduce_sum(matches, catalog->entries.count);
    vec_each (entry, &catalog->entries) {
        uint64_t inputs = entry_inputs(entry);
        if (is_array(catalog, entry) && inputs < scan->set->inputs.count &&
            matches[entry - catalog->entries.at] == inputs)
            id_table_add(&test->paths, entry->path, strlen(entry->path));
    }
}

static void find_paths(struct test *test, const struct scan_result *scan)
{
    const struct catalog *catalog = &scan->catalog;
    if (!test_follows_names(test))
        return;
    AUTO(id_table_free) struct id_table named = {0};
    AUTO(id_table_free) struct id_table row_counts = {0};
    vec_each (entry, &catalog->entries) {
        if (selector_matches(&test->selector, entry->path, entry->attribute))
            add_named(test, catalog, entry, &named);
    }
    vec_each (entry, &catalog->entries) {
        if (!is_array(catalog, entry) || !is_among(&named, entry->path, strlen(entry->path)))
            continue;
        uint64_t rows = entry_rows_fingerprint(entry);
        id_table_add(&test->paths, entry->path, strlen(entry->path));
        id_table_add(&row_counts, &rows, sizeof rows);
    }
    vec_each (entry, &catalog->entries) {
        uint64_t rows = entry_rows_fingerprint(entry);
        if (test->kind == TEST_ROWS && is_array(catalog, entry) &&
            is_among(&row_counts, &rows, sizeof rows))
            id_table_add(&test->paths, entry->path, strlen(entry->path));
    }
    if (test->kind == TEST_ROWS)
        add_partial_arrays(test, scan, &named);
}

void named_datasets_find(struct scan_result *scan)
{
    vec_each (rule, &scan->rules.rules)
        find_paths(&rule->condition, scan);
    vec_each (required, &scan->rules.required)
        find_paths(&required->condition, scan);
}
