#include "read/series.h"

#define STRIDE_BYTES (64 * KIB)

bool info_is_series(const struct object_info *info)
{
    if (info->fields.kind != KIND_DATASET || info->fields.rank <= 0 || info->fields.has_pointers ||
        info->problem || info->missing_filter ||
        shape_volume(info->fields.rank - 1, info->dims + 1) != 1)
        return false;
    AUTO_H5 hid_t type = type_decode(info->type);
    struct numeric_field field;
    return numeric_field_of(type, 0, &field) && field.is_plain;
}

bool series_read(struct reader *reader, const struct description *dataset, long double mark,
                 struct series *series, struct error *error)
{
    const struct object_info *info = &dataset->info;
    AUTO_H5 hid_t type = type_decode(info->type);
    AUTO_BUFFER struct buffer values = {0};
    struct numeric_field field;
    numeric_field_of(type, 0, &field);
    struct box all;
    box_set(&all, info->fields.rank, NULL, dataset->dims);
    *series = (struct series){.ascends = true};
    reader_for_each_box (cursor, reader, &all, STRIDE_BYTES) {
        uint64_t count = box_volume(&cursor.box);
        if (!reader_read_now(reader, &cursor.box, info->type,
                             buffer_resize(&values, count * field.size), error))
            return false;
        for (uint64_t i = 0; i < count; i++) {
            long double value = numeric_field_load(&field, values.data + i * field.size);
            if (cursor.index == 0 && i == 0)
                series->first = series->last = value;
            else
                series->has_repeats |= value == series->last;
            series->ascends = value >= series->last; /* which a NaN is not */
            if (!series->ascends)
                return true;
            series->below += value < mark;
            series->has_mark |= value == mark;
            series->last = value;
        }
    }
    return true;
}
