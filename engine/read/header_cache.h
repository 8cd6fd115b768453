/*
 * Remembers what HDF5 said of datasets and attributes, by the keys from their headers. Most are
 * like another, in the next column or the next input, and HDF5 then need not open them. Like HDF5,
 * it is for the main thread alone.
 */
#pragma once

#include "hdf5/element_layout.h"
#include "read/description.h"

/* Adds a description that has had inspect_array, for a dataset inspect_storage, and no more. */
void header_cache_add(struct bytes key, const struct description *description);

/*
 * Does that work on a description that was just reset, but for the lengths of a dataset. Returns
 * the layout of its type, which lasts until the next is added; or NULL if the key is unknown.
 */
const struct element_layout *header_cache_find(struct bytes key, struct description *description);

void header_cache_clear(void);
