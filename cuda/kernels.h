/*
 * The kernels of the hash join, each a function of one row, in the subset that C and CUDA share.
 *
 * The table is open addressing with linear probing, at most half full. A slot holds a row of the
 * build keys, and keys are compared where they lie. So no key value is reserved, and one
 * compare-and-swap publishes an entry whole: nothing ever waits.
 */
#ifndef H5CONCAT_CUDA_KERNELS_H
#define H5CONCAT_CUDA_KERNELS_H

#include "portable.h"

/* An empty slot, and the result of a probe that finds nothing. */
#define JOIN_NO_ROW UINT64_MAX

enum join_kernel {
    JOIN_CLEAR,  /* for each slot */
    JOIN_INSERT, /* for each build row */
    JOIN_PROBE,  /* for each probe row */
};

/* What a kernel sees. The pointers are the executor's. A key is `width` adjacent words. */
struct join_work {
    uint64_t width;
    const uint64_t *build_keys;
    uint64_t *slots; /* slot_mask + 1 of them, then the first row that repeats a key */
    uint64_t slot_mask;
    const uint64_t *probe_keys;
    uint64_t *matches;
};

PORTABLE uint64_t join_hash(const uint64_t *key, uint64_t width)
{
    uint64_t hash = 0;
    for (uint64_t i = 0; i < width; i++) {
        /* Two rounds carry every bit of the word, the highest too, into the low bits. */
        hash ^= key[i];
        hash = (hash ^ (hash >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
        hash = (hash ^ (hash >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

PORTABLE bool join_row_has_key(const struct join_work *work, uint64_t row, const uint64_t *key)
{
    const uint64_t *own = work->build_keys + row * work->width;
    for (uint64_t i = 0; i < work->width; i++) {
        if (own[i] != key[i])
            return false;
    }
    return true;
}

PORTABLE void join_insert(const struct join_work *work, uint64_t row)
{
    const uint64_t *key = work->build_keys + row * work->width;
    for (uint64_t slot = join_hash(key, work->width);; slot++) {
        uint64_t *place = &work->slots[slot & work->slot_mask];
        uint64_t holder = portable_compare_and_swap(place, JOIN_NO_ROW, row);
        if (holder == JOIN_NO_ROW)
            return;
        if (join_row_has_key(work, holder, key)) {
            /* Whichever thread came first, the lowest row wins and the next is the repeat. */
            holder = portable_lower_to(place, row);
            portable_lower_to(&work->slots[work->slot_mask + 1], holder > row ? holder : row);
            return;
        }
    }
}

PORTABLE void join_probe_row(const struct join_work *work, uint64_t row)
{
    const uint64_t *key = work->probe_keys + row * work->width;
    for (uint64_t slot = join_hash(key, work->width);; slot++) {
        uint64_t holder = work->slots[slot & work->slot_mask];
        if (holder == JOIN_NO_ROW || join_row_has_key(work, holder, key)) {
            work->matches[row] = holder;
            return;
        }
    }
}

PORTABLE void join_run_kernel(enum join_kernel kernel, const struct join_work *work, uint64_t index)
{
    switch (kernel) {
    case JOIN_CLEAR:
        work->slots[index] = JOIN_NO_ROW;
        break;
    case JOIN_INSERT:
        join_insert(work, index);
        break;
    case JOIN_PROBE:
        join_probe_row(work, index);
        break;
    }
}

#endif
