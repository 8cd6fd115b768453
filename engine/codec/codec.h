/* Encodes and decodes chunks as HDF5's shuffle and deflate filters do, but on any thread. */
#pragma once

#include "codec/filters.h"

enum {
    FASTEST = -1 /* in place of a deflate level */
};

/* One thread's scratch space. Starts as zeros. */
struct codec {
    struct buffer planes, work;
    struct libdeflate_decompressor *inflater;
    struct libdeflate_compressor *deflater;
    int deflater_level;
};
void codec_free(struct codec *codec);

/* Appends the stored form of a chunk, and returns the mask of the filters that it skipped. */
uint32_t codec_encode(struct codec *codec, const struct pipeline *pipeline, int level,
                      struct bytes chunk, size_t element_size, struct buffer *stored);

/* Whether a chunk with this mask went through our filters alone. */
bool codec_decodes(const struct pipeline *pipeline, uint32_t mask);

/* False unless the stored bytes make exactly `size` bytes, with the right deflate checksum. */
bool codec_decode(struct codec *codec, const struct pipeline *pipeline, uint32_t mask,
                  struct bytes stored, size_t element_size, unsigned char *chunk, size_t size);
