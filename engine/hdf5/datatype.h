/* HDF5 datatypes as plain values. */
#pragma once

#include <hdf5.h>

#include "util/buffer.h"
#include "util/error.h"

/* Closes an identifier of any kind, unless it is negative. */
void h5_release(const hid_t *id);
#define AUTO_H5 __attribute__((cleanup(h5_release)))

/* Types travel between ranks, and rest in the catalog, in HDF5's own encoding. */
void type_encode(hid_t type, struct buffer *encoded);
hid_t type_decode(struct bytes encoded);

/* Whether a number in it claims bits beyond its size. HDF5 opens such a type, and crashes on it. */
bool type_is_damaged(hid_t type);

/* Whether a value holds pointers or addresses: variable-length data or references. */
bool type_has_pointers(hid_t type);
bool type_contains(hid_t type, hid_t part);

/* "int32", "string[8]", for the caller to free. */
char *type_text(hid_t type);

/*
 * The type in which to ask HDF5 for values of the type `own`, to get them as `wanted`. It refuses
 * to turn a variable ASCII string into UTF-8, though no byte would change.
 */
hid_t type_for_reading(hid_t wanted, hid_t own);

/* A packed compound with the fields of `like`, of these types. A negative one is left out. */
hid_t type_with_members(hid_t like, const hid_t *members);

char *type_member_name(hid_t type, unsigned index);
