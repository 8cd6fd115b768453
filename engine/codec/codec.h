/* Encodes and decodes chunks by running the steps of a pipeline, on any thread. */
#pragma once

#include "codec/filters.h"

/* One thread's scratch space. Starts as zeros. */
struct codec {
    struct buffer between[2];          /* the output of one step, and of the step before it */
    void *states[MAX_BUILTIN_FILTERS]; /* by row of filter_table */
};
void codec_free(struct codec *codec);

/*
 * Appends the stored form of a chunk, and returns the mask of the filters that it skipped. A chunk
 * that does not shrink skips all but a checksum.
 */
uint32_t codec_encode(struct codec *codec, const struct pipeline *pipeline, struct bytes chunk,
                      struct buffer *stored);

/* Whether a chunk with this filter mask went through built-in filters alone. */
bool codec_decodes(const struct pipeline *pipeline, uint32_t mask);

/* False unless the stored bytes pass their filters' checks and make exactly `size` bytes. */
bool codec_decode(struct codec *codec, const struct pipeline *pipeline, uint32_t mask,
                  struct bytes stored, unsigned char *chunk, size_t size);
