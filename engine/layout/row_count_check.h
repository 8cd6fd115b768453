/*
 * Catches a column that would slip against its table. Two datasets of a group that have the same
 * number of rows in most inputs belong together; if one input breaks that, every later row of one
 * would stand beside the wrong row of the other. Two that share a dimension scale belong together
 * whatever their rows.
 */
#pragma once

#include "layout/layout.h"

/* Stands for all datasets of a group that have this scale, and these rows in every input. */
struct sample {
    uint32_t group, object;
    uint32_t scale; /* the entry that labels its rows, or NOT_FOUND */
    uint64_t fingerprint;
};
typedef VEC(struct sample) sample_list;

/* The samples of the groups that have more than one, by group. Only those can slip. */
void row_count_samples(const struct layout *layout, sample_list *samples);

/* Checks the groups whose samples have their blocks here. */
void row_count_check(struct layout *layout, const sample_list *samples, const block_list *blocks);
