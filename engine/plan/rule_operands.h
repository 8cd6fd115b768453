/* Finds the attributes from which a rule takes its numbers. */
#ifndef H5CONCAT_MODEL_TERM_H
#define H5CONCAT_MODEL_TERM_H

#include "options/rule_syntax.h"
#include "read/catalog.h"

/* The path that stands for the dimension scale of the axis in question. */
#define SCALE_PATH "scale"

/*
 * The first of the term's attributes that this input has, for the dataset at `path`, or NULL. A
 * bare @NAME is looked for on the dataset and then on each group above it. `scale` may be NULL.
 */
const struct form *term_form(const struct term *term, const struct view *view, const char *path,
                             const char *scale, const struct selector **choice);

/* The same, in whichever input has it first. */
const struct form *term_first_form(const struct term *term, const struct catalog *catalog,
                                   const char *path);

#endif
