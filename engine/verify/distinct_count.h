/*
 * Counts distinct values in bounded memory: exactly while they are few, and then by HyperLogLog.
 * The count depends only on the set of values, not on their order or on how sketches were joined.
 */
#ifndef H5CONCAT_MODEL_SKETCH_H
#define H5CONCAT_MODEL_SKETCH_H

#include "util/buffer.h"

enum {
    SKETCH_MAX_EXACT = 4096,
    SKETCH_INDEX_BITS = 16, /* a standard error of 0.4% */
    SKETCH_REGISTERS = 1 << SKETCH_INDEX_BITS,
};

/* All zeros is empty. Neither form takes more than SKETCH_REGISTERS bytes. */
struct sketch {
    uint64_t *slots; /* a set of hashes, in which 0 marks a free slot */
    uint32_t slot_count, filled;
    bool has_zero;
    uint8_t *registers; /* in place of the set, once that has overflowed */
};

void sketch_add(struct sketch *sketch, const uint64_t *values, size_t count);
void sketch_join(struct sketch *sketch, const struct sketch *other);
uint64_t sketch_count(const struct sketch *sketch);
void sketch_free(struct sketch *sketch);

void put_sketch(struct buffer *buffer, const struct sketch *sketch);

/* A view of the bytes, to be joined and not freed. */
struct sketch get_sketch(struct bytes *rest);

#endif
