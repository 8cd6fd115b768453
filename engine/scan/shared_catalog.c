#include "scan/shared_catalog.h"

#include <string.h>

#include "codec/filters.h"
#include "comm/comm.h"
#include "read/netcdf4_model.h"
#include "util/text.h"

enum {
    MAX_SHARED_VALUES = 3
};

struct sharing {
    struct catalog catalog;
    struct id_table whole; /* the labels of the entries that keep all their values */
};

/* What its info is without its value. */
static uint32_t kind_of(struct id_table *kinds, struct object_info info, struct buffer *room)
{
    info.value = (struct bytes){0};
    room->size = 0;
    info_encode(&info, room);
    return id_table_add(kinds, room->data, room->size);
}

static int compare_by_input(const void *left, const void *right)
{
    return variants_compare(*(const struct variant *const *)left,
                            *(const struct variant *const *)right);
}

/* Each value that is left out is counted with the last that is not. */
static void add_thinned(const struct catalog *from, const struct id_table *whole,
                        struct catalog *to)
{
    struct likes {
        uint32_t count, last_info;
    };
    AUTO_VEC VEC(const struct variant *) variants = {0};
    AUTO_VEC VEC(struct likes) all_likes = {0};
    AUTO(id_table_free) struct id_table kinds = {0};
    AUTO(id_table_free) struct id_table groups = {0};
    AUTO_BUFFER struct buffer room = {0};
    vec_each (variant, &from->variants)
        vec_append(&variants, variant);
    if (variants.count)
        qsort(variants.at, variants.count, sizeof(const struct variant *), compare_by_input);
    vec_each (each, &variants) {
        struct variant variant = **each;
        const struct object_info *info = variant_info(from, &variant);
        const char *label = from->entries.at[variant.entry].label;
        if (info_is_value(info) && id_table_find(whole, label, strlen(label)) == NOT_FOUND) {
            const uint32_t group[] = {variant.entry, kind_of(&kinds, *info, &room)};
            uint32_t id = id_table_add(&groups, group, sizeof group);
            if (id >= all_likes.count)
                vec_append(&all_likes, (struct likes){0});
            struct likes *likes = &all_likes.at[id];
            variant.lacks_values |= likes->count++ >= MAX_SHARED_VALUES;
            variant.info = likes->last_info =
                likes->count > MAX_SHARED_VALUES ? likes->last_info : variant.info;
        }
        catalog_add_variant(to, from, variant);
    }
}

/* Only a catalog with more variants than entries can have any to leave out. */
static void encode_thinned(const struct catalog *catalog, const struct id_table *whole,
                           struct buffer *encoded)
{
    AUTO(catalog_free) struct catalog thinned = {0};
    bool may_thin = catalog->variants.count >= catalog->entries.count + MAX_SHARED_VALUES;
    size_t values = 0;
    vec_each (info, &catalog->infos)
        values += info_is_value(info);
    may_thin &= values > MAX_SHARED_VALUES;
    if (may_thin)
        add_thinned(catalog, whole, &thinned);
    catalog_encode(may_thin ? &thinned : catalog, encoded);
}

static void encode(const void *state, struct buffer *encoded)
{
    const struct sharing *sharing = state;
    encode_thinned(&sharing->catalog, &sharing->whole, encoded);
}

static void absorb(void *state, struct bytes encoded)
{
    catalog_absorb(&((struct sharing *)state)->catalog, encoded);
}

static void share(struct sharing *sharing, const struct catalog *own, struct catalog *shared)
{
    AUTO_BUFFER struct buffer message = {0};
    encode_thinned(own, &sharing->whole, &message);
    if (comm_size() > 1) {
        absorb(sharing, buffer_bytes(&message));
        comm_reduce(sharing, encode, absorb);
        message.size = 0;
        if (comm_is_root())
            encode(sharing, &message);
        catalog_free(&sharing->catalog);
        comm_bcast(&message);
    }
    catalog_free(shared);
    catalog_absorb(shared, buffer_bytes(&message));
    catalog_finalize(shared);
}

static bool counts_files(const struct rule_set *rules, const struct entry *entry)
{
    vec_each (expectation, &rules->expectations) {
        const struct expression *leaf = expression_first_value(expectation->count);
        AUTO_FREE char *path = leaf ? path_beside("/", leaf->selector.path) : NULL;
        if (leaf && text_equal(path, entry->path) &&
            text_equal(leaf->selector.attribute, entry->attribute))
            return true;
    }
    return false;
}

/* Whether the plan or a convention goes through all its values, and some were left out. */
static bool lacks_needed_values(const struct scan_result *scan, const struct entry *entry)
{
    const struct catalog *catalog = &scan->catalog;
    bool lacks_values = false, has_two_types = false;
    for_each_variant (variant, entry) {
        lacks_values |= variant->lacks_values;
        has_two_types |= !bytes_equal(variant_info(catalog, variant)->type,
                                      variant_info(catalog, entry->variants)->type);
    }
    if (!lacks_values)
        return false;
    AUTO_FREE char *text = info_text(variant_info(catalog, entry->variants));
    const char *name = entry->attribute ? entry->attribute : "";
    return (has_two_types && !text) || unit_attribute_bit(name) ||
           text_equal(name, NETCDF_DIMENSION_ID) || text_ends_with(name, "_range") ||
           counts_files(&scan->rules, entry);
}

bool shared_catalog_lacks_values(const struct scan_result *scan)
{
    vec_each (entry, &scan->catalog.entries) {
        if (lacks_needed_values(scan, entry))
            return true;
    }
    return false;
}

/* Nodes may differ in their plugins. All ranks must plan alike, so what one lacks, all lack. */
static void find_missing_filters(struct catalog *catalog)
{
    AUTO_BUFFER struct buffer message = {0};
    vec_each (info, &catalog->infos) {
        AUTO_FREE char *missing = pipeline_missing_filter(info->filters);
        if (missing) {
            put_u64(&message, (uint64_t)(info - catalog->infos.at));
            put_string(&message, missing);
        }
    }
    comm_allgather(&message);
    for (struct bytes rest = buffer_bytes(&message); rest.size;) {
        struct object_info *info = &catalog->infos.at[get_u64(&rest)];
        free(info->missing_filter);
        info->missing_filter = xstrdup(get_string(&rest));
    }
}

/* Gives an info that is not shared a private one, which differs from a shared one by its value. */
static void translate_infos(const struct catalog *own, struct catalog *shared, uint32_t *infos)
{
    AUTO(id_table_free) struct id_table kinds = {0};
    AUTO_VEC VEC(uint32_t) models = {0}; /* by kind */
    AUTO_BUFFER struct buffer room = {0};
    for (size_t id = 0, count = shared->infos.count; id < count; id++) {
        if (info_is_value(&shared->infos.at[id]) &&
            kind_of(&kinds, shared->infos.at[id], &room) == models.count)
            vec_append(&models, (uint32_t)id);
    }
    for (size_t id = 0; id < own->infos.count; id++) {
        struct bytes key = own->info_keys.keys.at[id];
        infos[id] = id_table_find(&shared->info_keys, key.data, key.size);
        uint32_t kind =
            infos[id] == NOT_FOUND ? kind_of(&kinds, own->infos.at[id], &room) : NOT_FOUND;
        if (kind < models.count)
            infos[id] = catalog_add_private(shared, models.at[kind], own->infos.at[id].value);
    }
}

static void translate(const struct catalog *own, struct catalog *shared,
                      input_entry_list *input_entries)
{
    AUTO_FREE uint32_t *infos = xcalloc(own->infos.count, sizeof *infos);
    AUTO_FREE uint32_t *entries = xcalloc(own->entries.count, sizeof *entries);
    translate_infos(own, shared, infos);
    vec_each (entry, &own->entries)
        entries[entry - own->entries.at] = catalog_find(shared, entry->path, entry->attribute);
    vec_each (input_entry, input_entries) {
        input_entry->entry = entries[input_entry->entry];
        input_entry->info = infos[input_entry->info];
    }
}

void shared_catalog_make(struct scan_result *scan, const struct catalog *own)
{
    struct sharing sharing = {0};
    share(&sharing, own, &scan->catalog);
    vec_each (entry, &scan->catalog.entries) {
        if (lacks_needed_values(scan, entry))
            id_table_add(&sharing.whole, entry->label, strlen(entry->label));
    }
    if (sharing.whole.keys.count)
        share(&sharing, own, &scan->catalog);
    id_table_free(&sharing.whole);
    find_missing_filters(&scan->catalog);
    translate(own, &scan->catalog, &scan->input_entries);
}
