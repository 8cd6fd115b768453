/* A shuffle loses no row, and favours no order. */
#include "rows/permutation.h"

#include <inttypes.h>
#include <math.h>

#include "tap.h"
#include "util/memory.h"

static bool is_bijection(uint64_t size)
{
    struct permutation permutation = permutation_of(size, size);
    AUTO_FREE bool *taken = xcalloc(size, sizeof *taken);
    for (uint64_t row = 0; row < size; row++) {
        uint64_t place = permute(&permutation, row);
        if (place >= size || taken[place] || unpermute(&permutation, place) != row)
            return false;
        taken[place] = true;
    }
    return true;
}

/* Whether chi-squared is within five standard deviations of what equal chances give. */
static bool is_even(const uint64_t *counts, size_t cells, uint64_t draws)
{
    double expected = (double)draws / (double)cells, sum = 0, freedom = (double)cells - 1;
    for (size_t i = 0; i < cells; i++)
        sum += pow((double)counts[i] - expected, 2) / expected;
    return fabs(sum - freedom) < 5 * sqrt(2 * freedom);
}

static bool orders_of_five_are_even(void)
{
    enum {
        ORDERS = 120,
        SEEDS = 60000
    };
    uint64_t counts[ORDERS] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct permutation permutation = permutation_of(5, seed);
        size_t order = 0;
        for (uint64_t row = 0; row < 5; row++) {
            order *= 5 - row;
            for (uint64_t later = row + 1; later < 5; later++)
                order += permute(&permutation, later) < permute(&permutation, row);
        }
        counts[order]++;
    }
    return is_even(counts, ORDERS, SEEDS);
}

/* Where a row lands says nothing of where one lands that was `distance` after it. */
static bool pairs_are_even(uint64_t size, uint64_t distance)
{
    enum {
        BANDS = 32,
        PAIRS = 100000
    };
    uint64_t counts[BANDS][BANDS] = {{0}}, band = size / BANDS;
    struct permutation permutation = permutation_of(size, 1);
    for (uint64_t row = 0; row < PAIRS; row++)
        counts[permute(&permutation, row) / band][permute(&permutation, row + distance) / band]++;
    return is_even((const uint64_t *)counts, sizeof counts / sizeof **counts, PAIRS);
}

int main(void)
{
    const uint64_t sizes[] = {1, 2, 3, 255, 256, 257, 1000, 65535, 65536, 65537, 300001};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        ok(is_bijection(sizes[i]), "each of %" PRIu64 " rows has its own place, and back",
           sizes[i]);
    ok(orders_of_five_are_even(), "all orders of five rows are equally likely");
    for (uint64_t size = 3200000; size < UINT64_C(1) << 50; size *= 1001) {
        for (uint64_t distance = 1; distance <= 1 << 20; distance <<= 10)
            ok(pairs_are_even(size, distance),
               "of %" PRIu64 " rows, those %" PRIu64 " apart land independently", size, distance);
    }
    return done_testing();
}
