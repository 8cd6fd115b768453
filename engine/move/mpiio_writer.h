/* Writes the contiguous arrays of -c through parallel HDF5, once the metadata is complete. */
#ifndef H5CONCAT_IO_CONTIGUOUS_H
#define H5CONCAT_IO_CONTIGUOUS_H

#include "move/output_file.h"

/* Collective. In between, output_object works on every rank. */
bool contiguous_open(struct output *output, struct error *error);
bool contiguous_close(struct output *output, bool ok, struct error *error);

bool contiguous_write(struct output *output, const struct target *target, const struct box *box,
                      const void *values, struct error *error);

#endif
