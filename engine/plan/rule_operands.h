/* Finds the attributes and the scalars from which a rule takes its numbers. */
#pragma once

#include "options/rule_syntax.h"
#include "read/catalog.h"

/* The path that stands for the dimension scale of the axis in question. */
#define SCALE_PATH "scale"

/*
 * What a leaf of an expression names in this input, for the object at `path`; or NULL. A bare @NAME
 * is looked for on the object and then on each group above it. `scale` may be NULL. A view without
 * input entries is of whichever input has the thing first.
 */
const struct object_info *operand_info(const struct expression *leaf, const struct input_view *view,
                                       const char *path, const char *scale);

/* The first of an expression's alternatives that any input has. `expression` may be NULL. */
const struct object_info *operand_first_info(const struct expression *expression,
                                             const struct catalog *catalog, const char *path);

/* As a leaf_lookup: one number, from whichever input has it first. */
struct operand_place {
    const struct catalog *catalog;
    const char *path;
};
long double operand_first_number(void *place, const struct expression *leaf);
