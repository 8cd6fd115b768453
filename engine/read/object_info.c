#include "read/object_info.h"

#include <string.h>

#include "hdf5/type_convert.h"
#include "util/text.h"

const char *const meaning_attributes[] = {
    "scale_factor", "add_offset",    "units",    "unit",      "Units",
    "_FillValue",   "missing_value", "calendar", "_Unsigned", "flag_values",
    "flag_masks",   "flag_meanings", "unitSI",   "to_cgs",    NULL};

uint32_t meaning_bit(const char *attribute)
{
    for (unsigned i = 0; meaning_attributes[i]; i++) {
        if (text_equal(attribute, meaning_attributes[i]))
            return UINT32_C(1) << i;
    }
    return 0;
}

const char *kind_text(enum kind kind)
{
    static const char *const texts[] = {"group",     "dataset",   "attribute",    "named type",
                                        "soft link", "hard link", "external link"};
    return texts[kind];
}

static struct bytes axes(const struct form *form, const hsize_t *lengths)
{
    size_t rank = lengths && form->facts.rank > 0 ? (size_t)form->facts.rank : 0;
    return (struct bytes){(const unsigned char *)lengths, rank * sizeof *lengths};
}

void form_encode(const struct form *form, struct buffer *encoded)
{
    put_struct(encoded, &form->facts, sizeof form->facts);
    const char *const texts[] = {form->problem,   form->comment,       form->link_target,
                                 form->link_file, form->borrowed_from, form->type_path};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        put_string(encoded, texts[i]);
    const struct bytes blobs[] = {form->type,
                                  form->filters,
                                  form->fill,
                                  form->scales,
                                  form->value,
                                  axes(form, form->dims),
                                  axes(form, form->chunk)};
    for (size_t i = 0; i < COUNT_OF(blobs); i++)
        put_bytes(encoded, blobs[i]);
}

void form_decode(struct bytes encoded, struct form *form)
{
    memcpy(&form->facts, get_struct(&encoded, sizeof form->facts), sizeof form->facts);
    const char **const texts[] = {&form->problem,   &form->comment,       &form->link_target,
                                  &form->link_file, &form->borrowed_from, &form->type_path};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = get_string(&encoded);
    form->type = get_bytes(&encoded);
    form->filters = get_bytes(&encoded);
    form->fill = get_bytes(&encoded);
    form->scales = get_bytes(&encoded);
    form->value = get_bytes(&encoded);
    form->dims = (const hsize_t *)get_bytes(&encoded).data;
    struct bytes chunk = get_bytes(&encoded);
    form->chunk = chunk.size ? (const hsize_t *)chunk.data : NULL;
}

bool form_is_value(const struct form *form)
{
    return form->facts.kind == KIND_ATTRIBUTE ||
           (form->facts.kind == KIND_DATASET && form->facts.rank <= 0);
}

size_t form_numbers(const struct form *form, long double *numbers, size_t room)
{
    uint64_t count = shape_volume(form->facts.rank, form->dims);
    if (!form_is_value(form) || form->problem || count == 0 || count > room)
        return 0;
    AUTO_H5 hid_t type = type_decode(form->type);
    AUTO_BUFFER struct buffer converted = {0};
    H5T_class_t class = H5Tget_class(type);
    if ((class != H5T_INTEGER && class != H5T_FLOAT) ||
        !convert_flat(type, H5T_NATIVE_LDOUBLE, count, form->value, &converted))
        return 0;
    memcpy(numbers, converted.data, converted.size);
    return count;
}

char *form_text(const struct form *form)
{
    if (!form_is_value(form) || !form->value.size)
        return NULL;
    AUTO_H5 hid_t type = type_decode(form->type);
    if (H5Tget_class(type) != H5T_STRING)
        return NULL;
    size_t skip = form->facts.is_variable ? sizeof(char *) + sizeof(uint64_t) : 0;
    return xstrndup((const char *)form->value.data + skip,
                    skip ? form->value.size - skip : form->facts.element_size);
}

const char *form_scale(const struct form *form, int axis)
{
    for (struct bytes rest = form->scales; rest.size;) {
        uint64_t scale_axis = get_u64(&rest);
        const char *path = get_string(&rest);
        if (scale_axis == (uint64_t)axis)
            return path;
    }
    return NULL;
}
