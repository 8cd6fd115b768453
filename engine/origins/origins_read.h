/* Traces an element of a merged file to its input, through all the merges that -a has made. */
#pragma once

#include "origins/origin_map.h"
#include "verify/manifest.h"

/* Appends a copy of each map of the dataset that a frame has. False if the frame is damaged. */
typedef VEC(struct bytes) map_list;
bool origins_find_maps(struct bytes frame, const char *dataset, map_list *maps,
                       struct arena *arena);

/* `element` becomes that of a listed input. The message of a failure says why there is none. */
bool origins_trace(const char *output, const struct manifest *manifest,
                   const struct manifest_dataset *dataset, struct element *element,
                   struct error *error);
