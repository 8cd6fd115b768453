/* Writes the contiguous arrays of -c through parallel HDF5, once the metadata is complete. */
#pragma once

#include "move/output_file.h"

/* Collective. In between, output_open_object works on every rank. */
bool mpiio_writer_open(struct output *output, struct error *error);
bool mpiio_writer_close(struct output *output, bool ok, struct error *error);

bool mpiio_writer_write(struct output *output, const struct object_layout *object,
                        const struct box *box, const void *values, struct error *error);
