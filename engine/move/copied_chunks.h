/* The route of chunks that are copied as they are stored, and decoded only for their checksum. */
#pragma once

#include "move/chunk_writer.h"
#include "move/piece_read.h"

/* The first two are set once; the other starts as zeros. */
struct chunk_copier {
    struct chunk_writer *writer;
    bool decodes;

    VEC(struct copied_chunk *) decoded; /* in this round */
};

enum copy_result {
    COPY_FAILED,
    COPY_STARTED,
    COPY_NEEDS_VALUES, /* started, but the piece must be read as well, for its checksum */
    COPY_IMPOSSIBLE,   /* a chunk was never written, so the piece must be read and encoded */
};

/* Starts reading the chunks of a piece. */
enum copy_result chunk_copier_start(struct chunk_copier *copier, const struct piece_reader *source,
                                    const struct piece *piece, struct error *error);

/* Once they are read, or that has failed: adds them to the checksums. */
void chunk_copier_finish(struct chunk_copier *copier, const struct piece_reader *source);
