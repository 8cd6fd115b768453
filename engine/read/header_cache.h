/*
 * Remembers what HDF5 said of datasets by their headers. Most have a twin, in the next column or
 * the next input, which then need not be opened. Like HDF5, it is for the main thread alone.
 */
#ifndef H5CONCAT_IO_MEMO_H
#define H5CONCAT_IO_MEMO_H

#include "hdf5/object_header.h"
#include "read/inspect.h"

/* Takes note of a description that has had describe_array and describe_storage, and no more. */
void memo_keep(const struct header *header, const struct description *description);

/* Does the work of those two on a description that was just reset, if it can. */
bool memo_recall(const struct header *header, struct description *description);

#endif
