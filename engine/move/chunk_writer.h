/* Writes chunks: the metadata rank reserves their addresses, and all ranks write the bytes. */
#ifndef H5CONCAT_IO_CHUNKS_H
#define H5CONCAT_IO_CHUNKS_H

#include "codec/codec.h"
#include "hdf5/vfd.h"
#include "move/output_file.h"

struct chunk_writer;

struct chunk_writer *chunks_new(struct output *output, unsigned threads);
void chunks_free(struct chunk_writer *writer);

/* The box and its values must stay as they are until chunks_flush. */
void chunks_add_values(struct chunk_writer *writer, struct target *target, const struct box *box,
                       const unsigned char *values);

/* Returns room for the bytes of a chunk of this size and mask, to be filled by then. */
void *chunks_add_stored(struct chunk_writer *writer, struct target *target, const hsize_t *start,
                        const struct stored_chunk *stored);

/* Collective: encodes all that was added, and starts writing it. The caller agrees on the result.
 */
bool chunks_flush(struct chunk_writer *writer, struct error *error);

/* Repeats the target's fill value. */
void fill_values(const struct target *target, unsigned char *values, uint64_t count);

#endif
