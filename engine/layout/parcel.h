/* A part with its values. */
#ifndef H5CONCAT_MODEL_PARCEL_H
#define H5CONCAT_MODEL_PARCEL_H

#include "layout/task.h"

struct parcel {
    struct part part;
    unsigned char *values; /* room for the part, if its type has a fixed size */
    struct buffer flat;    /* its values otherwise */
    uint64_t checksum;
};
typedef VEC(struct parcel *) parcel_list;

static inline struct bytes parcel_bytes(const struct parcel *parcel, const struct target *target)
{
    if (target->is_variable)
        return buffer_bytes(&parcel->flat);
    return (struct bytes){parcel->values, box_volume(&parcel->part.box) * target->element_size};
}

#endif
