/*
 * netCDF-4 knows a variable's dimensions by their numbers, and each input numbers its own. Where
 * the inputs have other dimensions, or the same in another order, those must be made to fit.
 */
#pragma once

#include "layout/layout.h"

/* On the root rank, once the attributes are merged. */
void netcdf_ids_renumber(struct layout *layout);
