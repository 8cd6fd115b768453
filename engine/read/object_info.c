#include "read/object_info.h"

#include <math.h>
#include <string.h>

#include "hdf5/packed_values.h"
#include "hdf5/type_convert.h"
#include "util/paths.h"
#include "util/text.h"

const char *const unit_attribute_names[] = {
    "scale_factor", "add_offset",    "units",    "unit",      "Units",
    "_FillValue",   "missing_value", "calendar", "_Unsigned", "flag_values",
    "flag_masks",   "flag_meanings", "unitSI",   "to_cgs",    NULL};

uint32_t unit_attribute_bit(const char *attribute)
{
    for (unsigned i = 0; unit_attribute_names[i]; i++) {
        if (text_equal(attribute, unit_attribute_names[i]))
            return UINT32_C(1) << i;
    }
    return 0;
}

const char *object_kind_text(enum object_kind kind)
{
    static const char *const texts[] = {[KIND_GROUP] = "group",
                                        [KIND_DATASET] = "dataset",
                                        [KIND_ATTRIBUTE] = "attribute",
                                        [KIND_TYPE] = "named type",
                                        [KIND_SOFT_LINK] = "soft link",
                                        [KIND_HARD_LINK] = "hard link",
                                        [KIND_OUTSIDE_LINK] = "external link"};
    return texts[kind];
}

static struct bytes axes(const struct object_info *info, const hsize_t *lengths)
{
    size_t rank = lengths && info->fields.rank > 0 ? (size_t)info->fields.rank : 0;
    return (struct bytes){.data = (const unsigned char *)lengths, .size = rank * sizeof *lengths};
}

void info_encode(const struct object_info *info, struct buffer *encoded)
{
    put_struct(encoded, &info->fields, sizeof info->fields);
    const char *const texts[] = {info->problem,   info->comment,     info->link_target,
                                 info->link_file, info->linked_from, info->type_path};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        put_string(encoded, texts[i]);
    const struct bytes blobs[] = {info->type,
                                  info->filters,
                                  info->fill,
                                  info->scales,
                                  info->value,
                                  info->max_dims,
                                  axes(info, info->dims),
                                  axes(info, info->chunk)};
    for (size_t i = 0; i < COUNT_OF(blobs); i++)
        put_bytes(encoded, blobs[i]);
}

void info_decode(struct bytes encoded, struct object_info *info)
{
    memcpy(&info->fields, get_struct(&encoded, sizeof info->fields), sizeof info->fields);
    const char **const texts[] = {&info->problem,   &info->comment,     &info->link_target,
                                  &info->link_file, &info->linked_from, &info->type_path};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = get_string(&encoded);
    info->type = get_bytes(&encoded);
    info->filters = get_bytes(&encoded);
    info->fill = get_bytes(&encoded);
    info->scales = get_bytes(&encoded);
    info->value = get_bytes(&encoded);
    info->max_dims = get_bytes(&encoded);
    info->dims = (const hsize_t *)get_bytes(&encoded).data;
    struct bytes chunk = get_bytes(&encoded);
    info->chunk = chunk.size ? (const hsize_t *)chunk.data : NULL;
}

bool info_is_value(const struct object_info *info)
{
    return info->fields.kind == KIND_ATTRIBUTE ||
           (info->fields.kind == KIND_DATASET && info->fields.rank <= 0);
}

size_t info_numbers(const struct object_info *info, long double *numbers, size_t room)
{
    uint64_t count = shape_volume(info->fields.rank, info->dims);
    if (!info_is_value(info) || info->problem || count == 0 || count > room)
        return 0;
    AUTO_H5 hid_t type = type_decode(info->type);
    AUTO_BUFFER struct buffer converted = {0};
    H5T_class_t class = H5Tget_class(type);
    if ((class != H5T_INTEGER && class != H5T_FLOAT) ||
        !convert_packed(type, H5T_NATIVE_LDOUBLE, count, info->value, &converted))
        return 0;
    memcpy(numbers, converted.data, converted.size);
    return count;
}

long double info_number_at(const struct object_info *info, int index)
{
    uint64_t count = shape_volume(info->fields.rank, info->dims);
    if (!info_is_value(info) || !info->value.size ||
        (index < 0 ? count != 1 : (uint64_t)index >= count))
        return NAN;
    AUTO_H5 hid_t type = type_decode(info->type);
    AUTO_H5 hid_t stored = H5Tget_class(type) == H5T_ENUM ? H5Tget_super(type) : H5Tcopy(type);
    struct numeric_field field;
    if (!numeric_field_of(stored, 0, &field) || !field.is_plain)
        return NAN;
    return numeric_field_load(&field,
                              info->value.data + (index < 0 ? 0 : (size_t)index) * field.size);
}

void info_texts(const struct object_info *info, strings *texts)
{
    if (!info_is_value(info) || !info->value.size)
        return;
    AUTO_H5 hid_t type = type_decode(info->type);
    uint64_t count =
        H5Tget_class(type) == H5T_STRING ? shape_volume(info->fields.rank, info->dims) : 0;
    AUTO_FREE size_t *sizes = packed_element_sizes(type, count, info->value);
    struct object_info one = *info;
    for (uint64_t i = 0; i < count; one.value.data += sizes[i++]) {
        one.value.size = sizes[i];
        vec_append(texts, info_text(&one));
    }
}

char *info_text(const struct object_info *info)
{
    if (!info_is_value(info) || !info->value.size)
        return NULL;
    AUTO_H5 hid_t type = type_decode(info->type);
    if (H5Tget_class(type) != H5T_STRING)
        return NULL;
    size_t skip = info->fields.has_pointers ? sizeof(char *) + sizeof(uint64_t) : 0;
    return xstrndup((const char *)info->value.data + skip,
                    skip ? info->value.size - skip : info->fields.element_size);
}

const char *info_scale(const struct object_info *info, int axis)
{
    for (struct bytes rest = info->scales; rest.size;) {
        uint64_t scale_axis = get_u64(&rest);
        const char *path = get_string(&rest);
        if (scale_axis == (uint64_t)axis)
            return path;
    }
    return NULL;
}

static bool is_named(const char *path, const char *name)
{
    return text_equal(name[0] == '/' ? path : path_name(path), name);
}

int info_axis_of(const struct object_info *info, const char *path, const char *scale)
{
    for (struct bytes rest = info->scales; rest.size;) {
        int axis = (int)get_u64(&rest);
        if (is_named(get_string(&rest), scale))
            return axis;
    }
    return info->fields.is_scale && is_named(path, scale) ? 0 : -1;
}

char *info_value_text(const struct object_info *info)
{
    enum {
        MAX_CHARACTERS = 80,
        MAX_NUMBERS = 12
    };
    AUTO_FREE char *text =
        shape_volume(info->fields.rank, info->dims) == 1 ? info_text(info) : NULL;
    if (text)
        return text_format("\"%.*s%s\"", MAX_CHARACTERS, text,
                           strlen(text) > MAX_CHARACTERS ? "..." : "");
    long double numbers[MAX_NUMBERS];
    size_t count = info_numbers(info, numbers, MAX_NUMBERS);
    struct buffer list = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(&list, i ? ", " : count > 1 ? "[" : "");
        buffer_append_text(&list, label_number(numbers[i]).text);
        buffer_append_text(&list, i && i + 1 == count ? "]" : "");
    }
    return count ? buffer_take_text(&list) : NULL;
}
