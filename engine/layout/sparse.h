/*
 * Arrays of which little was ever written. A block of one lists the chunks that its input has, and
 * only those get tasks. The output leaves the rest unwritten too, so its fill value must be what
 * the input's unwritten chunks read as. Such an array has the checksum checksum_sparse.
 */
#pragma once

#include "layout/layout.h"

/* Appends what block.sparse is to hold, or nothing if the block is better read whole. */
bool sparse_describe(const struct layout *layout, const struct object_layout *object,
                     const struct block *block, struct reader *reader, struct buffer *sparse,
                     struct error *error);

/* Whether an array, once placed, may pass over anything. */
bool sparse_applies(const struct object_layout *object, struct blocks blocks);

/* Where its written chunks start in the input. False if the block must be read whole. */
bool sparse_written_chunks(const struct object_layout *object, const struct block *block,
                           chunk_starts *starts);

/* Chunks like the inputs', so that few are written, but not so small that they are very many. */
void sparse_choose_chunk(struct object_layout *object, const hsize_t *own);
