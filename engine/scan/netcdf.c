#include "scan/netcdf.h"

#include <string.h>
#include <strings.h>

#include "read/netcdf4_model.h"
#include "util/paths.h"
#include "util/text.h"

#define STACK_DIMENSION "/input"

static char *attribute_text(const struct catalog *catalog, const char *path, const char *name)
{
    const struct object_info *info = catalog_first_info(catalog, path, name);
    char *text = info ? info_text(info) : NULL;
    return text ? text : xstrdup("");
}

bool netcdf_is_bare_dimension(const struct catalog *catalog, const char *path)
{
    AUTO_FREE char *name = attribute_text(catalog, path, "NAME");
    return text_starts_with(name, NETCDF_BARE_DIMENSION);
}

bool netcdf_is_time(const struct catalog *catalog, const struct entry *entry)
{
    static const char *const names[] = {"t", "time", "times", "sim_time", "time_counter"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(path_name(entry->path), names[i]) == 0)
            return true;
    }
    AUTO_FREE char *units = attribute_text(catalog, entry->path, "units");
    AUTO_FREE char *axis = attribute_text(catalog, entry->path, "axis");
    AUTO_FREE char *standard_name = attribute_text(catalog, entry->path, "standard_name");
    bool is_scale = variant_info(catalog, entry->variants)->fields.is_scale;
    return text_equal(axis, "T") || text_equal(standard_name, "time") || strstr(units, " since ") ||
           (text_ends_with(entry->path, "_time") && (is_scale || *units));
}

void netcdf_list_named_by(const struct catalog *catalog, const char *path, const char *attribute,
                          struct id_table *paths)
{
    const struct object_info *owner = catalog_first_info(catalog, path, NULL);
    AUTO_FREE char *text = attribute_text(catalog, path, attribute);
    AUTO_FREE char *inside =
        text_format("%s%s", path, owner->fields.kind == KIND_GROUP ? "/." : "");
    AUTO_STRINGS strings names = {0};
    text_split(text, ' ', &names);
    vec_each (name, &names) {
        AUTO_FREE char *named = path_beside(inside, *name);
        if (**name)
            id_table_add(paths, named, strlen(named));
    }
}

void netcdf_list_named(const struct catalog *catalog, const char *attribute, struct id_table *paths)
{
    vec_each (entry, &catalog->entries) {
        if (text_equal(entry->attribute, attribute))
            netcdf_list_named_by(catalog, entry->path, attribute, paths);
    }
}

bool netcdf_is_listed(const struct id_table *paths, const struct entry *entry)
{
    return !entry->attribute && id_table_find(paths, entry->path, strlen(entry->path)) != NOT_FOUND;
}

bool netcdf_differs_by_variable(const struct catalog *catalog, const struct entry *coordinate)
{
    vec_each (entry, &catalog->entries) {
        AUTO(id_table_free) struct id_table named = {0};
        if (text_equal(entry->attribute, "coordinates"))
            netcdf_list_named_by(catalog, entry->path, entry->attribute, &named);
        bool spans_values = netcdf_is_listed(&named, coordinate);
        for_each_variant (variant, coordinate)
            spans_values =
                spans_values && variant->rows_fingerprint != entry_rows_fingerprint(entry);
        if (spans_values)
            return false;
    }
    return true;
}

struct adder {
    struct catalog *catalog;
    input_entry_list *input_entries;
    size_t first;
    char *path;
};

static void add(const struct adder *adder, const char *attribute, struct object_info info,
                hid_t type)
{
    AUTO_BUFFER struct buffer encoded = {0};
    type_encode(type, &encoded);
    info.type = buffer_bytes(&encoded);
    info.fields.element_size = (uint32_t)H5Tget_size(type);
    input_entry_list *entries = adder->input_entries;
    struct input_entry added =
        catalog_add(adder->catalog, adder->path, attribute, &info, attribute != NULL,
                    entries->at[adder->first].input, (uint32_t)(entries->count - adder->first));
    vec_append(entries, added);
}

static void add_attribute(const struct adder *adder, const char *name, hid_t type,
                          const void *value)
{
    add(adder, name,
        (struct object_info){.fields.kind = KIND_ATTRIBUTE,
                             .value = bytes_of(value, H5Tget_size(type))},
        type);
}

static void add_text(const struct adder *adder, const char *name, const char *text)
{
    AUTO_H5 hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(text) + 1);
    add_attribute(adder, name, type, text);
}

void netcdf_add_stack_dimension(const struct rule_set *rules, struct catalog *catalog,
                                input_entry_list *input_entries, size_t first)
{
    bool is_netcdf = false;
    int32_t free_id = 0;
    size_t namesakes = 0;
    if (!rule_set_has(rules, RULE_STACK))
        return;
    for (size_t i = first; i < input_entries->count; i++) {
        const struct entry *entry = &catalog->entries.at[input_entries->at[i].entry];
        long double id;
        is_netcdf |= text_equal(entry->attribute, NETCDF_PROPERTIES);
        namesakes += !entry->attribute && text_starts_with(entry->path, STACK_DIMENSION);
        if (text_equal(entry->attribute, NETCDF_DIMENSION_ID) &&
            info_numbers(&catalog->infos.at[input_entries->at[i].info], &id, 1) && id < INT32_MAX) {
            is_netcdf = true;
            free_id = id >= free_id ? (int32_t)id + 1 : free_id;
        }
    }
    if (!is_netcdf)
        return;

    AUTO_FREE char *path =
        namesakes ? text_format(STACK_DIMENSION "_%zu", namesakes + 1) : xstrdup(STACK_DIMENSION);
    const struct adder adder = {
        .catalog = catalog, .input_entries = input_entries, .first = first, .path = path};
    add(&adder, NULL,
        (struct object_info){.fields = {.kind = KIND_DATASET,
                                        .rank = 1,
                                        .unlimited = 1,
                                        .is_empty = true,
                                        .is_scale = true,
                                        .is_stack_dimension = true},
                             .dims = (hsize_t[]){0}},
        H5T_IEEE_F32BE);
    add_text(&adder, "CLASS", "DIMENSION_SCALE");
    add_text(&adder, "NAME", NETCDF_BARE_DIMENSION);
    add_attribute(&adder, NETCDF_DIMENSION_ID, H5T_NATIVE_INT32, &free_id);
}
