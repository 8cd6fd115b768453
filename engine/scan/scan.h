/* Catalogs the inputs, each on one rank, and settles which rules apply. */
#pragma once

#include "merge_state.h"

/* Collective. */
bool scan_inputs(struct merge *merge, struct error *error);
