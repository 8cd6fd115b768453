/* An object_info together with the memory that it points into, as a format fills it. */
#pragma once

#include "read/object_info.h"
#include "util/memory.h"

/* Starts as zeros, and can be used again. */
struct description {
    struct object_info info;
    hsize_t dims[MAX_RANK], max_dims[MAX_RANK], chunk[MAX_RANK];
    uint64_t rows;
    bool is_contiguous; /* in this file itself, but for what may lie between its rows */
    struct buffer type, filters, fill, scales, value;
    struct arena texts;
};

/* Starts again, from what is known of an object before it is opened. */
void description_reset(struct description *description, const struct object_info *info);

/* For one that no HDF5 file gives. `dims` may be its own. */
void description_set_type(struct description *description, hid_t type);
void description_set_shape(struct description *description, int rank, const hsize_t *dims);

/* Starts again from another, which must outlast it. */
void description_borrow(struct description *description, const struct object_info *info,
                        uint64_t rows);

void description_free(struct description *description);
