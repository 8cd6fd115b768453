/* HDF5 reads a missing source of a virtual dataset, or short external storage, without a word. */
#ifndef H5CONCAT_IO_DEPENDENCE_H
#define H5CONCAT_IO_DEPENDENCE_H

#include <hdf5.h>

#include "read/input_file.h"

/* Checks that all the files that hold a dataset's values have them, and are no other inputs. */
bool dependence_check(const struct source *owner, hid_t dataset, hid_t creation,
                      struct error *error);

#endif
