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

enum listing {
    MERGED,   /* the manifest says that the output holds it */
    UNLISTED, /* it was neither merged nor skipped */
};

/* The first such input of the set, or NULL. */
const struct input *earlier_output_find_input(const struct input_set *set,
                                              const struct manifest *manifest, enum listing wanted);
