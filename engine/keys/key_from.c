#include "keys/key_from.h"

#include <inttypes.h>
#include <string.h>

#include "util/paths.h"
#include "util/text.h"

#define STRIDE_BYTES (4 * MIB)

static const char *source_of(const struct key_spec *key, const struct object_layout *object)
{
    size_t column = 0;
    while (!key->sources.at[column] ||
           !text_equal(key->columns.at[column], path_name(object->entry->path)))
        column++;
    return key->sources.at[column];
}

bool key_from_fill(const struct plan *plan, struct reader *reader,
                   const struct object_layout *object, struct piece_data *data, struct error *error)
{
    const struct piece *piece = &data->piece;

    const char *source = source_of(plan->key, object);
    const struct description *description = reader_open(reader, piece->head.input, source, error);
    if (!description)
        return false;

    /* An input's first piece also checks that there is only one value. */
    uint64_t size = object->element_size, rows = piece->source[0] == 0 ? description->rows : 1;
    AUTO_BUFFER struct buffer room = {0};
    struct box all;
    box_set(&all, object->rank, NULL, piece->box.count);
    all.count[0] = rows;
    reader_for_each_box (cursor, reader, &all, STRIDE_BYTES) {
        struct box box = cursor.box;
        unsigned char *values = buffer_resize(&room, box.count[0] * size);
        if (!reader_read_now(reader, &box, object->type, values, error))
            return false;
        if (box.start[0] == 0)
            memcpy(data->values, values, size);
        for (uint64_t row = 0; row < box.count[0]; row++) {
            if (memcmp(data->values, values + row * size, size) != 0)
                return fail(
                    error,
                    "%s: %s changes in row %" PRIu64 ", so it has no one value for all events; use "
                    "--key-from on files that have one each",
                    plan_input(plan, piece->head.input), source, (uint64_t)box.start[0] + row);
        }
    }
    for (uint64_t row = 1; row < piece->box.count[0]; row++)
        memcpy(data->values + row * size, data->values, size);
    return true;
}
