/*
 * Ties datasets to their dimension scales, by the two attributes that HDF5's convention has for
 * that. H5DSattach_scale would write a scale's whole list again for each dataset that it gains.
 */
#pragma once

#include "move/object_builder.h"
#include "move/output_file.h"

/* On the root rank, once all objects exist. */
bool dimension_scales_attach(struct output *output, struct object_builder *builder,
                             struct error *error);
