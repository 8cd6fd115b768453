/* Fills in the description of an HDF5 object or attribute, a part at a time. */
#pragma once

#include "format/global_heap.h"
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

/* These two need no HDF5. If they fail, those above are to be asked. */

/* As inspect_array and inspect_storage, for a dataset like one before. It returns as
 * header_cache_find. */
const struct element_layout *inspect_header(struct description *description,
                                            const struct hdf5_file *file,
                                            const struct object_header *header);

/* As inspect_value, from the bytes that the file stores. */
bool inspect_stored_value(struct description *description, struct heap_reader *heaps,
                          const struct element_layout *layout, struct bytes stored);
