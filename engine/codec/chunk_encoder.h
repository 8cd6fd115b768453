/* Cuts a chunk out of an array and encodes it, on any thread. */
#pragma once

#include "codec/codec.h"
#include "hdf5/box.h"
#include "hdf5/vfd.h"

struct chunk_format {
    const hsize_t *shape;
    size_t element_size;
    struct bytes fill; /* empty for zeros */
    const struct pipeline *pipeline;
};

/* One thread's scratch space. Starts as zeros. */
struct chunk_encoder {
    struct codec codec;
    struct buffer whole_chunk;
};
void chunk_encoder_free(struct chunk_encoder *encoder);

/*
 * Returns the stored form of the chunk at `start` of the `values` of `box`, for the caller to free,
 * and sets its size and mask. Gives NULL for one that is all fill, so that sparse data stays
 * sparse.
 */
unsigned char *chunk_encode(struct chunk_encoder *encoder, const struct chunk_format *format,
                            const hsize_t *start, const struct box *box,
                            const unsigned char *values, struct stored_chunk *stored);

/* Repeats a fill value, which is empty for zeros. */
void fill_values(struct bytes fill, size_t element_size, unsigned char *values, uint64_t count);
