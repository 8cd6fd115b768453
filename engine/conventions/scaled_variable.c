#include "conventions/scaled_variable.h"

#include <math.h>

#include "conventions/steps.h"
#include "read/netcdf4_model.h"

bool scaling_add_missing(struct scaling *scaling, const struct input_view *view, const char *path)
{
    static const char *const names[] = {"_FillValue", "missing_value"};
    struct numeric_field field;
    const struct object_info *variable = input_view_info(view, path, NULL);
    number_field(variable, &field);
    /* As netCDF's readers have it, bytes use all their values. */
    if (field.size > 1 && variable->fill.size && !input_view_info(view, path, "_FillValue") &&
        numeric_field_load(&field, variable->fill.data) == netcdf_default_fill(&field))
        scaling->unwritten = netcdf_default_fill(&field);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct object_info *info = input_view_info(view, path, names[i]);
        uint64_t count = info ? shape_volume(info->fields.rank, info->dims) : 0;
        if (count > MAX_MISSING - scaling->missing_count)
            return false;
        for (uint64_t n = 0; n < count; n++) {
            /* The marker may be a double beside floats, or unsigned beside signed bytes. */
            long double marker = info_number_at(info, (int)n);
            if (field.kind == NUMBER_REAL && field.size == sizeof(float))
                marker = (float)marker;
            if (scaling->wrap && marker >= scaling->wrap / 2)
                marker -= scaling->wrap;
            scaling->missing[scaling->missing_count++] = marker;
        }
    }
    return true;
}

struct description *scale_variable(struct revision *revision, const char *path,
                                   const struct scaling *scaling, hid_t type)
{
    const struct object_info *before = input_view_info(revision->view, path, NULL);
    AUTO_BUFFER struct buffer encoded = {0};
    type_encode(type, &encoded);
    struct numeric_field from, to;
    numeric_field_of(type, 0, &to);
    struct conversion conversion = {.type = buffer_bytes(&encoded), .scaling = *scaling};
    conversion.scaling.unwritten_after = netcdf_default_fill(&to);
    struct description *description = revision_convert(revision, path, &conversion);
    if (scaling->unwritten) {
        numeric_field_store(&to, buffer_resize(&description->fill, to.size),
                            conversion.scaling.unwritten_after);
        description->info.fill = buffer_bytes(&description->fill);
    }
    if (before->value.size && number_field(before, &from)) {
        size_t count = before->value.size / from.size; /* more than one in an earlier stack */
        unsigned char *values = buffer_resize(&description->value, count * to.size);
        for (size_t i = 0; i < count; i++)
            numeric_field_store(
                &to, values + i * to.size,
                scaling_apply(&conversion.scaling,
                              numeric_field_load(&from, before->value.data + i * from.size)));
        description->info.value = buffer_bytes(&description->value);
    }
    return description;
}

bool scale_attribute(struct revision *revision, const char *path, const char *name, const char *to,
                     const struct scaling *scaling, hid_t type)
{
    const struct object_info *info = input_view_info(revision->view, path, name);
    long double numbers[MAX_MISSING];
    size_t count = info ? info_numbers(info, numbers, COUNT_OF(numbers)) : 0;
    if (!count)
        return false;
    for (size_t i = 0; i < count; i++)
        numbers[i] = scaling_apply(scaling, numbers[i]);

    /* A limit need not fit where all values do. */
    struct numeric_field field;
    numeric_field_of(type, 0, &field);
    long double end = ldexpl(1, 8 * (int)field.size - (field.kind == NUMBER_SIGNED));
    unsigned char values[MAX_MISSING * sizeof(double)];
    for (size_t i = 0; i < count; i++) {
        long double number = numbers[scaling->factor < 0 ? count - 1 - i : i];
        if (field.kind != NUMBER_REAL)
            number = fmaxl(field.kind == NUMBER_SIGNED ? -end : 0, fminl(roundl(number), end - 1));
        numeric_field_store(&field, values + i * field.size, number);
    }
    describe_numbers_attribute(revision_edit(revision, path, to), type, info->fields.rank > 0,
                               count, values);
    return true;
}
