/* Has HDF5 create the objects of an output that is not plain (plain_objects.h), on the root rank.
 */
#pragma once

#include "move/output_file.h"

/* With all attributes and scalars. Arrays get no values. */
bool create_objects(struct output *output, struct error *error);

/* An object as the output has it, and its build_flags. */
struct object_info object_description(const struct object_layout *object);
unsigned object_build_flags(const struct object_layout *object);
