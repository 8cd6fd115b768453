/* Describes a file that has just been written, for its manifest. */
#pragma once

#include "move/move.h"
#include "verify/manifest.h"

/*
 * On the root rank. Fills an empty manifest, but for its timings and what verifying and publishing
 * add. `earlier` is that of an output that was written again, or all zeros.
 */
void manifest_build(struct manifest *manifest, const struct manifest *earlier,
                    const struct options *options, const struct layout *layout,
                    const struct write_result *written);

/* On any rank that has the manifest: fills in the datasets' `copies`, which point into the layout.
 */
void manifest_note_copies(struct manifest *manifest, const struct layout *layout,
                          const struct write_result *written);
