/* The names under which the inputs come back. None leads out of its folder, and no two are equal.
 */
#pragma once

#include "verify/manifest.h"

/*
 * Appends one for each of the manifest's inputs, or NULL for one that was skipped. They are the
 * shortest of these that tell all apart: its own name, its path below the folder that all share,
 * that below the name of its node, and its own name below its number.
 */
void split_names(const struct manifest *manifest, strings *names);
