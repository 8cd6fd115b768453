#include "rows/runs.h"

enum {
    DIGIT_BITS = 9,
    DIGITS = 1 << DIGIT_BITS,
};

static size_t digit_of(const struct run *run, int64_t least, unsigned shift)
{
    return (((uint64_t)run->key - (uint64_t)least) >> shift) % DIGITS;
}

/* A shuffle sorts every row, for which qsort would take longer than all the rest of the merge. */
void runs_sort(run_list *runs)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    bool is_sorted = true;
    vec_each (run, runs) {
        is_sorted &= run->key >= most;
        least = run->key < least ? run->key : least;
        most = run->key > most ? run->key : most;
    }
    if (is_sorted)
        return;

    struct run *from = runs->at, *to = xrealloc(NULL, runs->capacity, sizeof *to);
    uint64_t range = (uint64_t)most - (uint64_t)least;
    for (unsigned shift = 0; shift < 64 && range >> shift; shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < runs->count; i++)
            starts[digit_of(&from[i], least, shift) + 1]++;
        for (size_t digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < runs->count; i++)
            to[starts[digit_of(&from[i], least, shift)]++] = from[i];
        runs->at = to;
        to = from;
        from = runs->at;
    }
    free(to);
}
