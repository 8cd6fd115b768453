/* The narrowest type that holds two others without loss. */
#ifndef H5CONCAT_MODEL_WIDEN_H
#define H5CONCAT_MODEL_WIDEN_H

#include "hdf5/datatype.h"

/* A new type for the values of both, equal to `a` if that will do; negative if there is none. */
hid_t type_common(hid_t a, hid_t b);

#endif
