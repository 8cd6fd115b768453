/*
 * Under -a and `keys`, the recipes of the earlier inputs go on unchanged. They take values from the
 * earlier output, so the new one must have those in the same places.
 */
#pragma once

#include "undo/taking.h"
#include "verify/manifest.h"

/*
 * Collective. Fails if it would not. `undos`, by the earlier manifest's inputs, gets what this rank
 * adds to their entries in the new one. Chunks may be encoded again, so values take their place.
 */
bool earlier_recipes_check(const struct layout *layout, const struct own_blocks *blocks,
                           const struct manifest *earlier, struct manifest_undo *undos,
                           struct error *error);
