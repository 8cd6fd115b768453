/* Creates the output's groups, links, datasets and attributes, on the root rank. */
#pragma once

#include "move/output_file.h"

/* Collective. Arrays get no values. */
bool create_objects(struct output *output, struct error *error);
