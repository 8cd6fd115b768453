/*
 * The mean and the spread of finite numbers. Each batch takes two passes, and batches are joined by
 * their means, as Chan, Golub and LeVeque do. So a large offset costs no digits of the spread.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* All zeros is empty. A long double holds any 64-bit integer, and the square of any double. */
struct moments {
    uint64_t count;
    long double origin, offset; /* the mean is their sum, which has more digits than either */
    long double squares;        /* the sum of the squared distances from the mean */
};

struct moments moments_of(const long double *numbers, size_t count);
void moments_join(struct moments *moments, struct moments other);

static inline long double moments_mean(const struct moments *moments)
{
    return moments->origin + moments->offset;
}

/* Of the population, as in NumPy. */
long double moments_deviation(const struct moments *moments);
