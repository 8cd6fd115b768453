/* What the stages of one merge hand on to each other. */
#pragma once

#include "rows/rows.h"
#include "verify/manifest.h"

/* What a rank may use. */
struct resources {
    unsigned threads;
    uint64_t
        round_bytes; /* of values in one round; reading, sending and encoding need as much again */
};

struct merge {
    const struct options *options;
    struct resources resources;
    struct input_set *set;

    /* From scan. */
    struct rule_set rules;
    const struct rule_set *moving_rules; /* the same, if one is per-rank; else NULL */
    struct catalog catalog;
    input_entry_list input_entries; /* of the inputs that this rank scanned, by input */
    struct buffer damage;           /* pairs of an input and why it cannot be read, as found here */

    /* From layout. */
    struct plan plan;
    struct keys keys;
    struct row_job row_job;
    struct buffer block_store;
    block_list blocks;   /* of the arrays that this rank laid out */
    struct buffer queue; /* the tasks that this rank owns */
    uint32_t part;       /* the one whose shapes the plan has */

    /* From move. */
    uint64_t gpu_ranks;
};
