/* The narrowest type that holds two others without loss. */
#pragma once

#include "hdf5/datatype.h"

/* A new type for the values of both, equal to `a` if that will do; negative if there is none. */
hid_t type_common(hid_t a, hid_t b);
