/*
 * The live merge: one rank on each node watches the job's folder, and all merge each set that is
 * finished. Whatever fails is left as it is, for the merge at the job's end.
 */
#pragma once

#include "options/options.h"

/* Collective. Returns when the root rank's standard input has ended, and no set is half done. */
void live_merge(const struct options *options);
