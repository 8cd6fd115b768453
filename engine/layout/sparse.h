/*
 * Arrays of which little was ever written. A block of one lists the chunks that its input has, and
 * only those get tasks. The output leaves the rest unwritten too, so its fill value must be what
 * the input's unwritten chunks read as. Such an array has the checksum checksum_sparse.
 */
#pragma once

#include "layout/layout.h"

/* For an input's array of so many bytes: whether to list its chunks, and then to go by the list. */
bool sparse_is_likely(const struct object_info *info, uint64_t bytes, uint64_t file_size);
bool sparse_is_worthwhile(const struct object_info *info, uint64_t bytes, size_t element_size,
                          const chunk_starts *starts);

/* Appends what block.sparse is to hold, or nothing if the block is better read whole. */
bool sparse_describe(const struct layout *layout, const struct object_layout *object,
                     const struct block *block, struct reader *reader, struct buffer *sparse,
                     struct error *error);

/* Whether an array, once placed, may pass over anything. */
bool sparse_applies(const struct object_layout *object, struct blocks blocks);

/* Where its written chunks start in the input. False if the block must be read whole. */
bool sparse_written_chunks(const struct object_layout *object, const struct block *block,
                           chunk_starts *starts);

/*
 * Small chunks waste little on the fill values around what was written, and large ones need a small
 * index. Returns the size for which both together are least, or 0 if the usual chunks suit it.
 */
uint64_t sparse_chunk_bytes(const struct layout *layout, const struct object_layout *object,
                            struct blocks blocks);

/* The first input's chunk, doubled until it has so many bytes. */
void sparse_shape_chunk(const struct object_layout *object, uint64_t least_bytes, hsize_t *chunk);
