/*
 * Writes through HDF5 itself, on the root rank, what cannot go as bytes: variable-length data and
 * references, which live in the file's heaps, and arrays that are reduced in input order.
 */
#pragma once

#include "layout/task.h"
#include "move/output_file.h"

/* All but `output` starts as zeros. */
struct serial_writer {
    struct output *output;
    struct reduction reduction;
};

/* Pieces come in the order of their tasks. `ends_reduction` is the task's. */
bool serial_writer_write(struct serial_writer *writer, const struct piece_data *data,
                         bool ends_reduction, struct error *error);
void serial_writer_free(struct serial_writer *writer);
