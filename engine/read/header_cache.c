#include "read/header_cache.h"

#include <string.h>

enum {
    MAX_NOTES = 1 << 12 /* of a kilobyte or two */
};

static struct id_table cache_keys;
static VEC(struct buffer) notes; /* by likeness */

static void forget_all(void)
{
    id_table_free(&cache_keys);
    while (notes.count)
        buffer_free(&notes.at[--notes.count]);
}

void header_cache_add(const struct object_header *header, const struct description *description)
{
    /* A scalar's value is part of its form, and a variable fill value lies outside the header. */
    const struct object_info *info = &description->info;
    if (!header->cache_key_size || info->problem || info_is_value(info) ||
        info->fields.has_pointers)
        return;
    if (notes.count == MAX_NOTES)
        forget_all();
    if (id_table_add(&cache_keys, header->cache_key, header->cache_key_size) < notes.count)
        return;
    struct buffer note = {0};
    put_u64(&note, description->is_contiguous);
    info_encode(info, &note);
    vec_append(&notes, note);
}

bool header_cache_find(const struct object_header *header, struct description *description)
{
    uint32_t id = id_table_find(&cache_keys, header->cache_key, header->cache_key_size);
    if (id == NOT_FOUND)
        return false;
    struct object_info *info = &description->info;
    uint32_t name_is_utf8 = info->fields.name_is_utf8; /* of the link, not the dataset */
    struct bytes note = buffer_bytes(&notes.at[id]);
    note.data = arena_copy(&description->texts, note.data, note.size); /* it may be forgotten */
    description->is_contiguous = get_u64(&note);
    info_decode(note, info);
    info->fields.name_is_utf8 = name_is_utf8;
    info->dims = memcpy(description->dims, info->dims, (size_t)info->fields.rank * sizeof(hsize_t));
    description->rows = description->dims[0];
    return true;
}
