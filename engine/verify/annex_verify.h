/* Checks the origins and the undo file against a manifest. Each passes if it lists none. */
#pragma once

#include "verify/manifest.h"

/* Collective. `name` is what messages call the merged file. */
bool verify_origins(const char *path, const char *name, const struct manifest *manifest,
                    struct error *error);
bool verify_undo(const char *undo_path, const char *name, const struct manifest *manifest,
                 struct error *error);
