/* Fills in the description of an HDF5 object or attribute, a part at a time. */
#pragma once

#include "read/description.h"
#include "read/hdf5_file.h"

/*
 * These fail if the file cannot be read, with HDF5's reason. What can be read but not merged gets
 * a `problem` instead, since a rule may drop it.
 */

/* Type and shape, of a dataset or an attribute. */
bool inspect_array(struct description *description, struct hdf5_file *file, hid_t array);

/* Chunks, filters, fill value, and whether the files that hold its data exist. */
bool inspect_storage(struct description *description, struct hdf5_file *file, hid_t dataset);

/* `holder` is the dataset itself, or the attribute's owner. */
bool inspect_value(struct description *description, struct hdf5_file *file, hid_t array,
                   hid_t holder);

/* Reads the dimension scales that an attribute lists. False if it is not such a list. */
bool inspect_scales(struct description *description, struct hdf5_file *file, hid_t attribute,
                    hid_t holder);

/* The comment, and for a group the order that it keeps. */
bool inspect_object(struct description *description, hid_t object);
