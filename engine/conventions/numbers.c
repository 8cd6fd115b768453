#include "conventions/numbers.h"

#include "conventions/steps.h"

bool numbers_visit(struct reader *reader, uint32_t input, const char *path, number_visitor *visit,
                   void *context, struct error *error)
{
    const struct description *dataset = reader_open(reader, input, path, error);
    if (!dataset)
        return false;
    struct numeric_field field;
    number_field(&dataset->info, &field);
    struct box all;
    box_set(&all, dataset->info.fields.rank, NULL, dataset->dims);
    AUTO_BUFFER struct buffer values = {0};
    reader_for_each_box (cursor, reader, &all, MIB) {
        buffer_resize(&values, box_volume(&cursor.box) * field.size);
        if (!reader_read_now(reader, &cursor.box, dataset->info.type, values.data, error))
            return false;
        for (size_t at = 0; at < values.size; at += field.size)
            visit(context, numeric_field_load(&field, values.data + at));
    }
    return true;
}
