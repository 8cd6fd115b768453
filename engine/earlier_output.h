/* The file that is at an output's name already, for -a, `keys` and the rerun of a killed merge. */
#pragma once

#include "verify/manifest.h"

/*
 * Collective. Loads its manifest, and checks the file against that if the merge verifies. Leaves
 * `earlier` empty if there is none, as for a file that ph5concat wrote.
 */
bool earlier_output_load(const struct options *options, const char *output,
                         struct manifest *earlier, struct error *error);

/* Collective. Makes it the first input of the set. */
bool earlier_output_add(struct input_set *set, const struct manifest *earlier, struct error *error);
