/* Conversions between types that either keep a value or fail. */
#pragma once

#include "hdf5/datatype.h"

/* Call once. HDF5's own conversion cuts strings at a NUL, and knows no fixed to variable. */
void convert_start(void);

/* Transfer properties under which a value that does not fit is an error, not a clipped value. */
hid_t convert_strictly(void);

/* Converts `count` packed values, which hold no references unless the types are equal. */
bool convert_packed(hid_t from, hid_t to, uint64_t count, struct bytes packed,
                    struct buffer *result);
