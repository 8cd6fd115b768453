/* Writes chunks: the metadata rank reserves their addresses, and each rank writes its own bytes. */
#ifndef H5CONCAT_IO_CHUNKS_H
#define H5CONCAT_IO_CHUNKS_H

#include "io/codec.h"
#include "io/output.h"

struct chunk_writer;

struct chunk_writer *chunks_new(struct output *output, unsigned threads);
void chunks_free(struct chunk_writer *writer);

/* Both take note of memory that must stay as it is until chunks_flush. */
void chunks_add_values(struct chunk_writer *writer, struct target *target, const struct box *box,
                       const unsigned char *values);
void chunks_add_stored(struct chunk_writer *writer, struct target *target, const hsize_t *start,
                       uint32_t filter_mask, struct bytes stored);

/* Collective: encodes and writes all that was added. The caller agrees on the result. */
bool chunks_flush(struct chunk_writer *writer, struct error *error);

/* Repeats the target's fill value. */
void fill_values(const struct target *target, unsigned char *values, uint64_t count);

#endif
