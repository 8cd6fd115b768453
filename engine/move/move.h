/* Moves the values into the output, in rounds of bounded memory. */
#pragma once

#include "merge_state.h"

/*
 * Collective. Writes and syncs the whole output at `path`, and sums the targets' checksums over the
 * ranks. Without a path it only joins the keys, to see that they match.
 */
bool move_values(struct merge *merge, const char *path, bool verifies, struct error *error);
