#include "read/header_cache.h"

#include <string.h>

#include "util/id_table.h"

enum {
    MAX_CACHED = 1 << 12 /* of a kilobyte or two */
};

static struct id_table cache_keys;
static VEC(struct buffer) cached; /* by cache key */

void header_cache_clear(void)
{
    id_table_free(&cache_keys);
    while (cached.count)
        buffer_free(&cached.at[--cached.count]);
}

void header_cache_add(const struct object_header *header, const struct description *description)
{
    /* The value of a scalar, and a fill value with pointers, lie outside the header. */
    const struct object_info *info = &description->info;
    if (!header->cache_key_size || info->problem || info_is_value(info) ||
        info->fields.has_pointers)
        return;
    if (cached.count == MAX_CACHED)
        header_cache_clear();
    if (id_table_add(&cache_keys, header->cache_key, header->cache_key_size) < cached.count)
        return;
    struct buffer encoded = {0};
    put_u64(&encoded, description->is_contiguous);
    info_encode(info, &encoded);
    vec_append(&cached, encoded);
}

bool header_cache_find(const struct object_header *header, struct description *description)
{
    uint32_t id = id_table_find(&cache_keys, header->cache_key, header->cache_key_size);
    if (id == NOT_FOUND)
        return false;
    struct object_info *info = &description->info;
    uint32_t name_is_utf8 = info->fields.name_is_utf8; /* of the link, not the dataset */
    struct bytes encoded = buffer_bytes(&cached.at[id]);
    /* A copy, since the cache may be emptied while the description is in use. */
    encoded.data = arena_copy(&description->texts, encoded.data, encoded.size);
    description->is_contiguous = get_u64(&encoded);
    info_decode(encoded, info);
    info->fields.name_is_utf8 = name_is_utf8;
    info->dims = memcpy(description->dims, info->dims, (size_t)info->fields.rank * sizeof(hsize_t));
    description->rows = description->dims[0];
    return true;
}
