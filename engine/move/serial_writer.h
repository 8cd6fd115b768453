/*
 * Writes through HDF5 itself, on the metadata rank, what cannot go as bytes: variable-length data
 * and references, which live in the file's heaps, and arrays that are folded in input order.
 */
#pragma once

#include "layout/parcel.h"
#include "move/output_file.h"
#include "read/input_file.h"

/* Starts as {output}. */
struct serial_writer {
    struct output *output;
    struct reduction reduction;
    struct input_file self; /* the output, as a file whose references can be named */
};

/* Parcels come in the order of their tasks. `ends_reduction` is the task's. */
bool serial_writer_write(struct serial_writer *serial_writer, const struct piece_data *data,
                         bool ends_reduction, struct error *error);
void serial_writer_free(struct serial_writer *serial_writer);
