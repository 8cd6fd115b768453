/*
 * Turns the references of a file into packed values. One travels as the path of what it points at.
 * A region also has its selection and the number of its input, so that it can follow the rows that
 * it selects.
 */
#pragma once

#include "hdf5/packed_values.h"
#include "read/hdf5_file.h"

enum region_shape {
    SELECT_POINTS,
    SELECT_BOXES /* each as its first and its last corner */
};

/* Selects points, or boxes by their corners, which it overwrites. A scalar has corners without
 * axes. */
bool region_select(hid_t space, enum region_shape shape, size_t corner_count, hsize_t *corners);

/* The same from the end of a region's name, which must be aligned. */
bool region_select_packed(hid_t space, struct bytes selection);

/* For the references that `holder`, an object of `file`, contains. */
struct reference_reader {
    struct hdf5_file *file;
    hid_t holder;
};
struct references references_in(struct reference_reader *reader);
