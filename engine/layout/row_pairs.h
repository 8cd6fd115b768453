/*
 * Finds the samples of a group that may be columns of one table, without trying every pair. Such
 * samples have something in common: a scale, their rows in some input, or their rows in all
 * together. Each of those is a trait, and leads to a list of the samples that have it.
 */
#pragma once

#include "util/id_table.h"

typedef VEC(uint32_t) sample_numbers;

/* Starts as zeros. */
struct row_pairs {
    struct id_table traits;
    VEC(sample_numbers) holders; /* by trait, in the order of adding */
    VEC(uint64_t) weights;       /* by sample; all 0 between calls */
};
void row_pairs_free(struct row_pairs *pairs);

struct row_trait {
    uint64_t kind, value;
    uint64_t weight; /* the same wherever the trait is */
};
typedef VEC(struct row_trait) row_trait_list;

/* Samples are numbered from 0, in the order of these calls. */
void row_pairs_add(struct row_pairs *pairs, const row_trait_list *traits);

/* The samples from `first` on whose traits among these weigh `least` or more, in order. */
sample_numbers row_pairs_find(struct row_pairs *pairs, const row_trait_list *traits, uint32_t first,
                              uint64_t least);
