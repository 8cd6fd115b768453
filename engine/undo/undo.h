/*
 * --reversible. It plugs into a merge at two points: before the move it refuses what could not be
 * undone, and after it each rank writes a recipe for each input that it scanned, into OUTPUT.undo.
 * The move has summed the values by then, so most arrays are not read again.
 */
#pragma once

#include "move/move.h"
#include "undo/taking.h"
#include "verify/manifest.h"

/* Starts as zeros. */
struct undo_job {
    const struct layout *layout; /* NULL unless the merge is reversible */
    const struct manifest *earlier;
    struct own_blocks blocks;
    VEC(struct manifest_undo) inputs; /* as the manifest lists them, but for the skipped ones */
    struct annex annex;
};
void undo_free(struct undo_job *undo);

/* Collective, after layout_schedule. `earlier` is all zeros unless the output is written again. */
bool undo_open(struct undo_job *undo, const struct layout *layout, const struct manifest *earlier,
               struct error *error);

/* Collective. Writes and syncs the file `path`, with the permissions of `like`. */
bool undo_write(struct undo_job *undo, const struct write_result *written, const char *path,
                const char *like, struct error *error);

/* On the root rank, after manifest_build. */
void undo_describe(const struct undo_job *undo, struct manifest *manifest);
