/* Scales a CF variable of one input, and the attributes that speak of its values. */
#pragma once

#include "scan/revision.h"

/* Notes _FillValue, or else netCDF's default, and missing_value. False if they are too many. */
bool scaling_add_missing(struct scaling *scaling, const struct input_view *view, const char *path);

/* Its values get this type. */
struct description *scale_variable(struct revision *revision, const char *path,
                                   const struct scaling *scaling, hid_t type);

/* Gives an attribute's numbers, scaled, the name `to`. False if the input has no such numbers. */
bool scale_attribute(struct revision *revision, const char *path, const char *name, const char *to,
                     const struct scaling *scaling, hid_t type);
