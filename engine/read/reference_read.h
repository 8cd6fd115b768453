/*
 * A reference travels as the path of what it points at. A region also has its selection and the
 * number of its input, so that it can follow the rows that it selects.
 */
#pragma once

#include "hdf5/packed_values.h"
#include "layout/block.h"
#include "read/input_file.h"

/* For the references that `holder`, an object of `source`, contains. */
struct reference_reader {
    struct input_file *source;
    hid_t holder;
};
struct references references_in(struct reference_reader *reader);

/* For the output, in which all objects exist. `blocks` has every block if the plan has regions. */
struct reference_writer {
    hid_t file;
    const struct plan *plan;
    const block_list *blocks;
};
struct references references_into(struct reference_writer *writer);
