/* Makes a scalar coordinate a dimension of length 1, and the first axis of the variables. */
#pragma once

#include "scan/scan.h"

/* Collective. An input in which `path` is a dimension already stays as it is. */
bool scalar_axis_add(struct scan_result *scan, const char *path, struct error *error);
