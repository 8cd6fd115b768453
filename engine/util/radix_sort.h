/* A stable sort for very many items, for which qsort would take longer than the rest of a merge. */
#pragma once

#include "util/arith.h"
#include "util/memory.h"

/*
 * Sorts items by their first word, less `least`, which gives at most `range`. It returns them, in
 * the same block or in a new one of `capacity` items. It is inlined, so that `size` is a constant.
 */
static inline __attribute__((always_inline)) void *
radix_sort(void *items, size_t count, size_t capacity, size_t size, uint64_t least, uint64_t range)
{
    enum {
        DIGIT_BITS = 10,
        DIGITS_IN_PASS = 1 << DIGIT_BITS,
    };
    unsigned char *from = items, *to = xrealloc(NULL, capacity, size);
    for (unsigned shift = 0; shift < 64 && range >> shift; shift += DIGIT_BITS) {
        size_t starts[DIGITS_IN_PASS + 1] = {0};
        for (const unsigned char *item = from; item < from + count * size; item += size)
            starts[((*(const uint64_t *)item - least) >> shift) % DIGITS_IN_PASS + 1]++;
        for (size_t digit = 0; digit < DIGITS_IN_PASS; digit++)
            starts[digit + 1] += starts[digit];
        for (const unsigned char *item = from; item < from + count * size; item += size)
            memcpy(to + size *
                            starts[((*(const uint64_t *)item - least) >> shift) % DIGITS_IN_PASS]++,
                   item, size);
        unsigned char *sorted = to;
        to = from;
        from = sorted;
    }
    free(to);
    return from;
}
