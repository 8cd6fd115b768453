/* Writes through HDF5 itself, on the root rank, the values with pointers that only HDF5 can make.
 */
#pragma once

#include "layout/task.h"
#include "move/output_file.h"

bool serial_writer_write(struct output *output, const struct piece_data *data, struct error *error);
