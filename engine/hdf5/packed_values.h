/*
 * The flat form of values, which means the same in every process and file, and is equal when the
 * values are. Each element is its own bytes, with padding and pointers zeroed, followed by what
 * the pointers led to: a little-endian 64-bit length and then the string, the elements of the
 * sequence, or the name of what a reference points at. Most types are thus their own flat form.
 */
#pragma once

#include "hdf5/datatype.h"
#include "util/memory.h"

/* References are addresses in one file, so that file's owner translates them. */
struct references {
    bool (*name)(void *file, H5R_type_t kind, const void *reference, struct buffer *name,
                 struct error *error);
    bool (*resolve)(void *file, H5R_type_t kind, struct bytes name, void *reference,
                    struct error *error);
    void *file;
};

/* Appends the flat form of `count` values in memory. */
bool packed_encode(hid_t type, uint64_t count, const void *values,
                   const struct references *references, struct buffer *packed, struct error *error);

/* The reverse. What the values point to is allocated in `pieces`. */
bool packed_decode(hid_t type, uint64_t count, struct bytes packed,
                   const struct references *references, void *values, struct arena *pieces,
                   struct error *error);

/* Frees what HDF5 allocated for the values, sparing what belongs to `spared`, if given. */
void packed_reclaim(hid_t type, uint64_t count, void *values, const struct arena *spared);

/* The size of each flat element in turn, for the caller to free. */
size_t *packed_element_sizes(hid_t type, uint64_t count, struct bytes packed);

/* Copies each flat element's own bytes out to an array, or back from it. */
void packed_copy_own_bytes(hid_t type, uint64_t count, struct buffer *packed, unsigned char *array,
                           bool back);
