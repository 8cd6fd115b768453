/* The narrowest type that holds two others without loss. */
#pragma once

#include "hdf5/datatype.h"

/* A new type for the values of both, equal to `a` if that will do; negative if there is none. */
hid_t type_common(hid_t a, hid_t b);

/*
 * For two types that have none: the first field that is to blame, or NULL for the whole, and what
 * it is in each. All three are the caller's to free.
 */
void type_conflict(hid_t a, hid_t b, char **field, char **in_a, char **in_b);
