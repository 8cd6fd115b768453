/* Files without a name, for what outgrows the memory of a merge. */
#pragma once

#include "options/options.h"

/*
 * Where the user says; else a job's buffer, if that has ample room for this node's share of
 * `bytes`; else beside the output. To be freed.
 */
char *scratch_folder(const struct options *options, const char *output, uint64_t bytes);

/* Whether it has twice the room for this node's share of `bytes`. */
bool scratch_has_room(const char *folder, uint64_t bytes);

/* Returns as open does. */
int scratch_open(const char *folder);
