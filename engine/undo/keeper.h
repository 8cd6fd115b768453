/* Writes the recipes of the inputs that this rank scanned, and keeps what the output lacks. */
#pragma once

#include "move/annex_writer.h"
#include "move/dataset_checksum.h"
#include "undo/taking.h"
#include "verify/manifest.h"

/* The first four are set by the caller, and the others start as zeros. */
struct keeper {
    struct taking taking;
    const block_sum_list *sums; /* of this rank's inputs, by object and input */
    struct annex_writer *writer;
    struct recipe_encoder encoder; /* whose model is the next */

    struct recipe model;
    struct id_table model_frames; /* the hashes of its kept frames, which others share */
    VEC(uint64_t) model_positions;
    struct buffer model_message;
    size_t next_entry; /* of the scan's originals */
};
void keeper_free(struct keeper *keeper);

/* Inputs go in order. It may flush the writer. `undo->recipe` is the number of its frame. */
bool keeper_add_input(struct keeper *keeper, uint32_t input, struct manifest_undo *undo,
                      struct error *error);

/* Collective, once the first input is added and flushed. Makes that the model of all others. */
void keeper_share_model(struct keeper *keeper);
