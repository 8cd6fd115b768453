/*
 * Checks datasets whose values lie in other files. HDF5 gives no error for a missing source of a
 * virtual dataset, or for short external storage: it reads fill values.
 */
#pragma once

#include <hdf5.h>

#include "read/input_file.h"

/* Checks that all the files that hold a dataset's values have them, and are no other inputs. */
bool external_data_check(const struct input_file *owner, hid_t dataset, hid_t creation,
                         struct error *error);
