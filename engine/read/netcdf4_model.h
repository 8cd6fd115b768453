/*
 * How netCDF-4 keeps its model in HDF5. Each dimension is a dimension scale with a number. One that
 * has no variable of its name is a "bare" dataset of zeros.
 */
#pragma once

#include "read/description.h"

#define NETCDF_BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable."
#define NETCDF_DIMENSION_ID "_Netcdf4Dimid"
#define NETCDF_DIMENSION_IDS "_Netcdf4Coordinates" /* of a variable */
#define NETCDF_PROPERTIES "_NCProperties"

/* Before the name of a variable that has the name of a dimension, but not as its first. */
#define NETCDF_NOT_COORDINATE "_nc4_non_coord_"

#define NETCDF_CLASSIC_MODEL "_nc3_strict"

/* What stands for a value that was never written, in a variable without _FillValue. */
long double netcdf_default_fill(const struct numeric_field *field);

/* These start a description again, as that of an attribute. A rank of 0 is for one number. */
void describe_text_attribute(struct description *description, struct bytes text);
void describe_numbers_attribute(struct description *description, hid_t type, int rank,
                                uint64_t count, const void *numbers);

/* A C string with its zero, as HDF5 writes the attributes of a dimension scale. */
void describe_string_attribute(struct description *description, const char *text);
