#include "read/conversion.h"

#include <string.h>

#include "hdf5/packed_values.h"

void put_code_map(struct buffer *maps, const struct numeric_field *field, const int64_t *map,
                  size_t count)
{
    put_struct(maps, field, sizeof *field);
    put_bytes(maps, bytes_of(map, count * sizeof *map));
}

void conversions_free(struct conversions *conversions)
{
    id_table_free(&conversions->keys);
    free(conversions->encoded.at);
    arena_free(&conversions->arena);
}

static void put_key(struct buffer *key, uint32_t input, const char *path)
{
    buffer_append(key, &input, sizeof input);
    buffer_append_text(key, path);
}

void put_conversion(struct buffer *message, uint32_t input, const char *path,
                    const struct conversion *conversion)
{
    AUTO_BUFFER struct buffer key = {0};
    AUTO_BUFFER struct buffer encoded = {0};
    put_key(&key, input, path);
    put_bytes(&encoded, conversion->type);
    put_bytes(&encoded, bytes_of(&conversion->scaling,
                                 conversion->scaling.kind ? sizeof conversion->scaling : 0));
    put_bytes(&encoded, conversion->code_maps);
    put_u64(&encoded, conversion->is_replaced);
    put_bytes(&encoded, conversion->values);
    put_u64(&encoded, conversion->rows);
    put_u64(&encoded, conversion->gains_axis);
    put_bytes(message, buffer_bytes(&key));
    put_bytes(message, buffer_bytes(&encoded));
}

void conversions_absorb(struct conversions *conversions, struct buffer *message)
{
    for (struct bytes rest = arena_adopt_buffer(&conversions->arena, message); rest.size;) {
        struct bytes key = get_bytes(&rest);
        uint32_t id = id_table_add(&conversions->keys, key.data, key.size);
        if (id == conversions->encoded.count)
            vec_append(&conversions->encoded, (struct bytes){0});
        conversions->encoded.at[id] = get_bytes(&rest);
    }
}

bool conversions_find(const struct conversions *conversions, uint32_t input, const char *path,
                      struct conversion *conversion)
{
    *conversion = (struct conversion){0};
    if (!conversions || !conversions->encoded.count)
        return false;
    AUTO_BUFFER struct buffer key = {0};
    put_key(&key, input, path);
    uint32_t id = id_table_find(&conversions->keys, key.data, key.size);
    if (id == NOT_FOUND)
        return false;
    struct bytes rest = conversions->encoded.at[id];
    conversion->type = get_bytes(&rest);
    struct bytes scaling = get_bytes(&rest);
    if (scaling.size)
        memcpy(&conversion->scaling, scaling.data, scaling.size);
    conversion->code_maps = get_bytes(&rest);
    conversion->is_replaced = get_u64(&rest);
    conversion->values = get_bytes(&rest);
    conversion->rows = get_u64(&rest);
    conversion->gains_axis = get_u64(&rest);
    return true;
}

void conversion_describe(const struct conversion *conversion, struct description *description)
{
    struct object_info *info = &description->info;
    info->fields.chunks_direct = false;
    if (conversion->type.size) {
        AUTO_H5 hid_t type = type_decode(conversion->type);
        description_set_type(description, type);
    }
    if (conversion->is_replaced) {
        description_set_shape(description, 1, (hsize_t[]){conversion->rows});
        info->chunk = NULL;
    }
    if (!conversion->gains_axis)
        return;
    size_t size = (size_t)info->fields.rank * sizeof(hsize_t);
    memmove(description->dims + 1, description->dims, size);
    description->dims[0] = 1;
    if (info->chunk) {
        memmove(description->chunk + 1, info->chunk, size);
        description->chunk[0] = 1;
        info->chunk = description->chunk;
    }
    info->fields.unlimited <<= 1;
    description_set_shape(description, info->fields.rank + 1, description->dims);
}

void conversion_read_replaced(const struct conversion *conversion, const struct box *box,
                              struct buffer *packed)
{
    AUTO_H5 hid_t type = type_decode(conversion->type);
    uint64_t end = box->start[0] + box->count[0];
    AUTO_FREE size_t *sizes = packed_element_sizes(type, end, conversion->values);
    const unsigned char *element = conversion->values.data;
    for (uint64_t row = 0; row < end; element += sizes[row++]) {
        if (row >= box->start[0])
            buffer_append(packed, element, sizes[row]);
    }
}

bool conversion_recode(const struct conversion *conversion, uint64_t count, size_t element_size,
                       unsigned char *elements)
{
    for (struct bytes rest = conversion->code_maps; rest.size;) {
        const struct numeric_field *field = get_struct(&rest, sizeof *field);
        struct bytes map = get_bytes(&rest);
        size_t categories = map.size / sizeof(int64_t);
        for (unsigned char *at = elements; at < elements + count * element_size;
             at += element_size) {
            long double code = numeric_field_load(field, at);
            if (code >= categories)
                return false;
            if (code >= 0)
                numeric_field_store(field, at, ((const int64_t *)map.data)[(size_t)code]);
        }
    }
    return true;
}
