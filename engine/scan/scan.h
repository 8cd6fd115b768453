/* Catalogs the inputs, each on one rank, and settles which rules apply. */
#ifndef H5CONCAT_STAGE_SCAN_H
#define H5CONCAT_STAGE_SCAN_H

#include "merge_state.h"

/* Collective. */
bool scan_inputs(struct merge *merge, struct error *error);

#endif
