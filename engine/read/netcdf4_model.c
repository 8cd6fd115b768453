#include "read/netcdf4_model.h"

#include <math.h>
#include <string.h>

#include "util/arith.h"

long double netcdf_default_fill(const struct numeric_field *field)
{
    if (field->kind == NUMBER_REAL)
        return 0x1.ep122L;
    long double end = ldexpl(1, 8 * (int)field->size - (field->kind == NUMBER_SIGNED));
    long double farthest = end - (field->size == sizeof(int64_t) ? 2 : 1);
    return field->kind == NUMBER_SIGNED ? -farthest : farthest;
}

void describe_numbers_attribute(struct description *description, hid_t type, int rank,
                                uint64_t count, const void *numbers)
{
    description_reset(description, &(struct object_info){.fields.kind = KIND_ATTRIBUTE});
    description_set_type(description, type);
    description_set_shape(description, count ? rank : NULL_SPACE, (hsize_t[]){count});
    buffer_append(&description->value, numbers, count * H5Tget_size(type));
    description->info.value = buffer_bytes(&description->value);
}

void describe_text_attribute(struct description *description, struct bytes text)
{
    AUTO_H5 hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, max_u64(1, text.size));
    describe_numbers_attribute(description, type, 0, text.size > 0, text.data);
}

void describe_string_attribute(struct description *description, const char *text)
{
    describe_text_attribute(description, bytes_of(text, strlen(text) + 1));
}
