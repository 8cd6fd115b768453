#include "perfect.h"

#define SIGN_BIT (UINT64_C(1) << 63)

/* Open addressing takes up to 4 slots a row. Twice that is worth a probe with no comparison. */
enum {
    MAX_SLOTS_PER_ROW = 8,
    SPARE_SLOTS = 256,
};

struct range {
    uint64_t least, span;
};

/* With `flip` as SIGN_BIT, words are in the order of signed numbers. */
static struct range range_of(const uint64_t *words, uint64_t rows, uint64_t width, uint64_t flip)
{
    uint64_t least = UINT64_MAX, most = 0;
    for (uint64_t row = 0; row < rows; row++) {
        uint64_t word = words[row * width] ^ flip;
        least = word < least ? word : least;
        most = word > most ? word : most;
    }
    return (struct range){.least = least ^ flip, .span = most - least};
}

static uint64_t common_step(const uint64_t *words, uint64_t rows, uint64_t width, uint64_t least)
{
    uint64_t step = 0;
    for (uint64_t row = 0; row < rows && step != 1; row++) {
        for (uint64_t other = words[row * width] - least; other;) {
            uint64_t rest = step % other;
            step = other;
            other = rest;
        }
    }
    return step ? step : 1;
}

/* Newton's method: an odd number is its own inverse to 3 bits, and each round doubles them. */
static uint64_t inverse_of(uint64_t odd)
{
    uint64_t inverse = odd;
    for (int round = 0; round < 5; round++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

uint64_t perfect_fit(const uint64_t *keys, uint64_t rows, uint64_t width,
                     struct join_digit digits[JOIN_MAX_DIGITS])
{
    if (width > JOIN_MAX_DIGITS || rows == 0)
        return 0;
    uint64_t slots = 1, most_slots = rows * MAX_SLOTS_PER_ROW + SPARE_SLOTS;
    for (uint64_t i = 0; i < width; i++) {
        struct range range = range_of(keys + i, rows, width, 0);
        if (range.span >= SIGN_BIT) {
            struct range around_zero = range_of(keys + i, rows, width, SIGN_BIT);
            range = around_zero.span < range.span ? around_zero : range;
        }
        uint64_t step = common_step(keys + i, rows, width, range.least);
        if (range.span / step >= most_slots / slots)
            return 0;
        uint64_t shift = (uint64_t)__builtin_ctzll(step);
        digits[i] = (struct join_digit){.least = range.least,
                                        .count = range.span / step + 1,
                                        .shift = shift,
                                        .inverse = inverse_of(step >> shift)};
        slots *= digits[i].count;
    }
    return slots;
}
