/* netCDF-4 files may promise to use only netCDF-3's types, and one unlimited dimension. */
#pragma once

#include "layout/layout.h"

/* On the root. Takes the promise back if the output breaks it, as readers would then refuse. */
void netcdf_classic_model_check(struct layout *layout);
