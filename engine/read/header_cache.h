/*
 * Remembers the descriptions of datasets by their object headers. Most datasets have the header of
 * another, in the next column or the next input, and HDF5 then need not open them. Like HDF5, it is
 * for the main thread alone.
 */
#pragma once

#include "hdf5/object_header.h"
#include "read/description.h"

/* Adds a description that has had inspect_array and inspect_storage, and no more. */
void header_cache_add(const struct object_header *header, const struct description *description);

/* Does the work of those two on a description that was just reset, if it can. */
bool header_cache_find(const struct object_header *header, struct description *description);

void header_cache_clear(void);
