/*
 * Writes the contiguous arrays of -c, each rank through its own descriptor, as it does chunks.
 * MPI-IO is not used: Open MPI's deadlocks on NFS, and leaves files behind when it is interrupted.
 */
#pragma once

#include "move/output_file.h"

/* Collective. Once the objects exist, tells all ranks where HDF5 has put each array. */
void contiguous_writer_locate(struct output *output);

bool contiguous_writer_write(const struct output *output, const struct object_layout *object,
                             const struct box *box, const unsigned char *values,
                             struct error *error);
