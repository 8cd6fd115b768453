/*
 * Chooses the grids for some boxes, on the host. Small cells make many entries, and large ones many
 * candidates, so one size cannot serve boxes that differ much. But each grid costs every point a
 * look-up, so there should be few.
 *
 * The boxes are put into classes by their length on each axis. The largest class gets cells of
 * about its boxes' size, which then grow while they stay nearly empty. Each further class moves
 * into a grid that it neither floods nor crowds, or gets its own.
 */
#ifndef H5CONCAT_CUDA_BOX_GRIDS_H
#define H5CONCAT_CUDA_BOX_GRIDS_H

#include "join.h"

/* No boxes make more entries than this for each, and 64 for each level. */
enum {
    BOX_GRIDS_MAX_ENTRIES = 24
};

/*
 * Sets each box's level, fills `levels`, and sets the work's counts of those and of slots. False if
 * memory runs out.
 */
bool box_grids_choose(struct join_work *work, struct join_box *boxes, uint64_t count,
                      struct join_level *levels, uint64_t *entry_count);

#endif
