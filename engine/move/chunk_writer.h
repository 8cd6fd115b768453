/* Encodes the chunks of a round, writes them where this rank is allotted space, and notes them. */
#pragma once

#include "codec/chunk_encoder.h"
#include "move/index_writer.h"

struct chunk_writer;

struct chunk_writer *chunk_writer_new(struct index_writer *indexes, unsigned threads);
void chunk_writer_free(struct chunk_writer *writer);

/* The box and its values must stay as they are until chunk_writer_flush. */
void chunk_writer_add_values(struct chunk_writer *writer, const struct object_layout *object,
                             const struct box *box, const unsigned char *values);

/*
 * Returns room for the bytes of a chunk of this size and mask, to be filled by then. They count
 * towards the block of `input`, unless that is NOT_FOUND.
 */
void *chunk_writer_add_stored(struct chunk_writer *writer, const struct object_layout *object,
                              uint32_t input, const hsize_t *start,
                              const struct stored_chunk *stored);

/* Collective. Encodes all that was added, and starts writing it. Follow it by comm_all_ok. */
bool chunk_writer_flush(struct chunk_writer *writer, struct error *error);
