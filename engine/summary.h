/* What the user is told of a merge that goes well. */
#pragma once

#include "merge_state.h"
#include "publish/output_lock.h"

struct axis_lengths {
    uint64_t least, most;
};

/* What the parts of a merge add up to. Starts as zeros. */
struct summary {
    uint64_t rows;
    VEC(uint64_t) sizes;           /* by part */
    VEC(struct axis_lengths) axes; /* of each target in turn */
};

/* Takes in the part that the plan stands for. */
void summary_add_part(struct summary *summary, const struct plan *plan, uint64_t size);
void summary_free(struct summary *summary);

void summary_notices(const struct merge *merge);

/* For --dry-run: each path, its rule and its final shape. */
void summary_plan(const struct merge *merge, const struct summary *summary);

/* The datasets that --stats could not read. */
void summary_unsummarised(const struct manifest *manifest);

void summary_merged(const struct merge *merge, const struct output_lock *lock,
                    const struct summary *summary, bool is_verified, double seconds);
void summary_verified(const char *output, const struct manifest *manifest, bool quiet);
