/* h5concat verify: checks merged files against their manifests. */
#pragma once

#include "verify/manifest.h"

/* Collective. Loads the manifest of one file, checks the file as verify_file does, and says so. */
bool cmd_verify_values(const struct options *options, const char *path, struct manifest *manifest,
                       struct notices *faults, struct error *error);
