/* Finds the attributes from which a rule takes its numbers. */
#pragma once

#include "options/rule_syntax.h"
#include "read/catalog.h"

/* The path that stands for the dimension scale of the axis in question. */
#define SCALE_PATH "scale"

/*
 * The first of the operand's attributes that this input has, for the dataset at `path`, or NULL. A
 * bare @NAME is looked for on the dataset and then on each group above it. `scale` may be NULL.
 */
const struct object_info *operand_info(const struct operand *operand, const struct input_view *view,
                                       const char *path, const char *scale,
                                       const struct selector **choice);

/* The same, in whichever input has it first. */
const struct object_info *operand_first_info(const struct operand *operand,
                                             const struct catalog *catalog, const char *path);
