/* Reads the form of an object or an attribute from its file. */
#pragma once

#include "read/input_file.h"

/* A form, and the memory that it points into. Starts as zeros, and can be used again. */
struct description {
    struct object_info info;
    hsize_t dims[MAX_RANK], chunk[MAX_RANK];
    uint64_t rows;
    bool is_contiguous; /* in this file itself */
    struct buffer type, filters, fill, scales, value;
    struct arena texts;
};

/* Starts again from what a walk knows. */
void description_reset(struct description *description, const struct object_info *info);
void description_free(struct description *description);

/*
 * These fail if the file cannot be read, with HDF5's reason. What can be read but not merged gets
 * a `problem` in its form instead, since a rule may drop it.
 */

/* Type and shape, of a dataset or an attribute. */
bool describe_array(struct description *description, struct input_file *source, hid_t array);

/* Chunks, filters, fill value, and whether the files that hold its data exist. */
bool describe_storage(struct description *description, struct input_file *source, hid_t dataset);

/* `holder` is the dataset itself, or the attribute's owner. */
bool describe_value(struct description *description, struct input_file *source, hid_t array,
                    hid_t holder);

/* Reads the dimension scales that an attribute lists. False if it is not such a list. */
bool describe_scales(struct description *description, struct input_file *source, hid_t attribute,
                     hid_t holder);

/* The comment, and for a group the order that it keeps. */
bool describe_object(struct description *description, hid_t object);
