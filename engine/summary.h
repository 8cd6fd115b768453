/* What the user is told of a merge that goes well. */
#pragma once

#include "layout/layout.h"
#include "publish/output_lock.h"
#include "verify/manifest.h"

struct axis_lengths {
    uint64_t least, most;
};

/* What the parts of a merge add up to. Starts as zeros. */
struct summary {
    bool is_verified;
    uint64_t parts, rows, gpu_ranks, box_gpu_ranks;
    VEC(struct axis_lengths) axes; /* of each object in turn */
};
void summary_free(struct summary *summary);

/* Adds the part whose shapes the layout has. */
void summary_add_shapes(struct summary *summary, const struct layout *layout);

/* The skipped inputs, the merge's notices, and the datasets that --stats could not read. */
void summary_notices(const struct input_set *set, const struct notices *notices,
                     const struct manifest *manifest, bool shows_all);

/* For --dry-run: each path, its rule and its final shape. */
void summary_plan(const struct summary *summary, const struct layout *layout);

/* The closing line. */
void summary_merged(const struct summary *summary, const struct options *options,
                    const struct input_set *set, const struct output_lock *lock, double seconds);
