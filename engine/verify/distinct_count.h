/*
 * Counts distinct values in bounded memory: exactly while they are few, and then by HyperLogLog.
 * The count depends only on the set of values, not on their order or on how counts were joined.
 */
#pragma once

#include "util/buffer.h"

enum {
    DISTINCT_MAX_EXACT = 4096,
    DISTINCT_INDEX_BITS = 16, /* a standard error of 0.4% */
    DISTINCT_REGISTERS = 1 << DISTINCT_INDEX_BITS,
};

/* All zeros is empty. Neither form takes more than DISTINCT_REGISTERS bytes. */
struct distinct_count {
    uint64_t *slots; /* a set of hashes, in which 0 marks a free slot */
    uint32_t slot_count, filled;
    bool has_zero;
    uint8_t *registers; /* in place of the set, once that has overflowed */
};

void distinct_count_add(struct distinct_count *counter, const uint64_t *values, size_t count);
void distinct_count_join(struct distinct_count *counter, const struct distinct_count *other);
uint64_t distinct_count_result(const struct distinct_count *counter);
void distinct_count_free(struct distinct_count *counter);

void put_distinct_count(struct buffer *buffer, const struct distinct_count *counter);

/* A view of the bytes, to be joined and not freed. */
struct distinct_count get_distinct_count(struct bytes *rest);
