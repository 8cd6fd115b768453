/* Seeded numbers that are the same on every machine. */
#ifndef H5CONCAT_CUDA_TESTS_RANDOM_H
#define H5CONCAT_CUDA_TESTS_RANDOM_H

#include <stdint.h>

static uint64_t random_state = 1;

/* The high halves of two steps of a linear congruential generator. */
static inline uint64_t random_word(void)
{
    uint64_t word = 0;
    for (int half = 0; half < 2; half++) {
        random_state = random_state * UINT64_C(6364136223846793005) + 1;
        word = word << 32 | random_state >> 32;
    }
    return word;
}

#endif
