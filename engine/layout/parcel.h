/* A part with its values. */
#pragma once

#include "layout/task.h"

struct piece_data {
    struct piece piece;
    unsigned char *values; /* room for the part, if its type has a fixed size */
    struct buffer packed;  /* its values otherwise */
    uint64_t checksum;
};
typedef VEC(struct piece_data *) piece_data_list;

static inline struct bytes piece_data_bytes(const struct piece_data *data,
                                            const struct output_object *object)
{
    if (object->has_pointers)
        return buffer_bytes(&data->packed);
    return (struct bytes){data->values, box_volume(&data->piece.box) * object->element_size};
}
