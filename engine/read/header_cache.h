/*
 * Remembers what HDF5 said of datasets by their headers. Most have a twin, in the next column or
 * the next input, which then need not be opened. Like HDF5, it is for the main thread alone.
 */
#pragma once

#include "hdf5/object_header.h"
#include "read/inspect.h"

/* Takes note of a description that has had describe_array and describe_storage, and no more. */
void header_cache_add(const struct object_header *header, const struct description *description);

/* Does the work of those two on a description that was just reset, if it can. */
bool header_cache_find(const struct object_header *header, struct description *description);
