/*
 * The chunk indexes of the output. Each rank notes the chunks that it has written. At the end, all
 * share out the indexes by sections (format/chunk_index.h), and the root rank enters their
 * addresses in the headers. So nothing passes through one rank for each chunk.
 */
#pragma once

#include "format/chunk_index.h"
#include "move/output_file.h"

struct chunk_index object_chunk_index(const struct object_layout *object);

struct noted_chunk {
    uint64_t object;
    struct index_entry entry;
};

/* All but `output` starts as zeros. */
struct index_writer {
    struct output *output;
    VEC(struct noted_chunk) chunks;
    VEC(struct noted_chunk) roots; /* on the root rank: the address of each index, or only chunk */
};
void index_writer_free(struct index_writer *writer);

/* The chunk's address is its offset in the file. */
bool index_writer_add(struct index_writer *writer, const struct object_layout *object,
                      const hsize_t *start, struct stored_chunk chunk, struct error *error);

/* Collective. */
bool index_writer_write(struct index_writer *writer, struct error *error);

/* On the root rank, for objects that HDF5 has made, once it has closed the file. */
bool index_writer_attach(const struct index_writer *writer, struct error *error);
