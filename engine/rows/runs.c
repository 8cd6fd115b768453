#include "rows/runs.h"

#include "util/radix_sort.h"

void runs_sort(run_list *runs)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    bool is_sorted = true;
    vec_each (run, runs) {
        is_sorted &= run->key >= most;
        least = run->key < least ? run->key : least;
        most = run->key > most ? run->key : most;
    }
    if (!is_sorted)
        runs->at = radix_sort(runs->at, runs->count, runs->capacity, sizeof *runs->at,
                              (uint64_t)least, (uint64_t)most - (uint64_t)least);
}
