/* Describes all that an HDF5 input holds, for its catalog. */
#pragma once

#include "read/catalog_file.h"

bool hdf5_catalog(struct input_file *file, struct catalog_builder *builder, struct error *error);
