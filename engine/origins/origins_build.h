/*
 * Notes where each dataset's elements came from, for `h5concat which`. Each layout rank describes
 * its own arrays, so no rank has them all. The move writes the frames into the output.
 */
#pragma once

#include "move/move.h"
#include "rows/row_map.h"
#include "verify/manifest.h"

/*
 * Collective. For the part whose shapes the layout has. `earlier` is the manifest of an output that
 * is written again, or all zeros.
 */
void origins_build(struct embedded_annex *origins, const struct layout *layout,
                   const struct row_map *row_map, const struct manifest *earlier);
