/*
 * Attributes such as valid_max and actual_range describe a dataset's values, and readers hide what
 * lies outside them. Unless a rule names them, they are made to describe the output.
 */
#pragma once

#include "plan/plan.h"

/* For each attribute, once its owner is planned. */
bool value_ranges_plan(struct plan *plan, struct output_object *attribute, struct error *error);
