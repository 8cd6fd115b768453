#include "read/header_cache.h"

#include <string.h>

#include "util/id_table.h"

#define MAX_CACHED_BYTES (8 * MIB)

struct likeness {
    struct buffer encoded;
    uint32_t kind;
    bool is_contiguous;
    struct element_layout *layout;
};

static struct {
    struct id_table keys;
    VEC(struct likeness) all; /* by key */
    size_t bytes;
} cache;

void header_cache_clear(void)
{
    id_table_free(&cache.keys);
    vec_each (likeness, &cache.all) {
        buffer_free(&likeness->encoded);
        element_layout_free(&likeness->layout);
    }
    cache.all.count = cache.bytes = 0;
}

void header_cache_add(struct bytes key, const struct description *description)
{
    /* What a fill value points to lies outside the header. */
    const struct object_info *info = &description->info;
    if (!key.size || info->problem || (info->fields.has_pointers && info->fill.size))
        return;
    if (cache.bytes > MAX_CACHED_BYTES)
        header_cache_clear();
    if (id_table_add(&cache.keys, key.data, key.size) < cache.all.count)
        return;
    struct likeness likeness = {.kind = info->fields.kind,
                                .is_contiguous = description->is_contiguous,
                                .layout = element_layout_decode(info->type)};
    info_encode(info, &likeness.encoded);
    vec_append(&cache.all, likeness);
    cache.bytes += key.size + likeness.encoded.size + likeness.layout->size + KIB;
}

const struct element_layout *header_cache_find(struct bytes key, struct description *description)
{
    uint32_t id = id_table_find(&cache.keys, key.data, key.size);
    struct object_info *info = &description->info;
    const struct likeness *likeness = id == NOT_FOUND ? NULL : &cache.all.at[id];
    if (!likeness || likeness->kind != info->fields.kind || likeness->layout->has_references)
        return NULL;
    uint32_t name_is_utf8 = info->fields.name_is_utf8; /* of the link or the name */
    /* A copy, since the cache may be emptied while the description is in use. */
    const struct buffer *encoded = &likeness->encoded;
    info_decode(
        bytes_of(arena_copy(&description->texts, encoded->data, encoded->size), encoded->size),
        info);
    info->fields.name_is_utf8 = name_is_utf8;
    description->is_contiguous = likeness->is_contiguous;
    description_set_shape(description, info->fields.rank, info->dims);
    return likeness->layout;
}
