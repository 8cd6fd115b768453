/*
 * Writes through HDF5 itself, on the metadata rank, what cannot go as bytes: variable-length data
 * and references, which live in the file's heaps, and arrays that are folded in input order.
 */
#ifndef H5CONCAT_IO_RELAY_H
#define H5CONCAT_IO_RELAY_H

#include "layout/parcel.h"
#include "move/output_file.h"
#include "read/input_file.h"

/* Starts as {output}. */
struct relay {
    struct output *output;
    struct fold fold;
    struct source self; /* the output, as a file whose references can be named */
};

/* Parcels come in the order of their tasks. `ends_fold` is the task's. */
bool relay_write(struct relay *relay, const struct parcel *parcel, bool ends_fold,
                 struct error *error);
void relay_free(struct relay *relay);

#endif
