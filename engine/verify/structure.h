/* Compares a file's objects, shapes, types and attributes with its manifest. */
#pragma once

#include "verify/manifest.h"

/* Appends a phrase for each difference, and marks in `is_unfit` the datasets that cannot be read as
 * listed. */
void structure_compare(const struct manifest *manifest, const struct catalog *catalog,
                       strings *differences, uint64_t *is_unfit);
