/* Gives what is stacked in a netCDF file the dimension that scan/netcdf.h has provided. */
#pragma once

#include "plan/plan.h"

/* Before the objects are planned, so that no rule applies to it; and after, to see who needs it. */
void stack_dimension_find(struct plan *plan);
void stack_dimension_plan(struct plan *plan);
