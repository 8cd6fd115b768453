/* Finds out whether keys are dense enough for a perfect hash. */
#ifndef H5CONCAT_CUDA_PERFECT_H
#define H5CONCAT_CUDA_PERFECT_H

#include "work.h"

/* Fills in a digit for each word, and returns the number of slots; or 0, if they are not. */
uint64_t perfect_fit(const uint64_t *keys, uint64_t rows, uint64_t width,
                     struct join_digit digits[JOIN_MAX_DIGITS]);

#endif
