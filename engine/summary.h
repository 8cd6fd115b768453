/* What the user is told of a merge that goes well. */
#ifndef H5CONCAT_REPORT_H
#define H5CONCAT_REPORT_H

#include "merge_state.h"
#include "publish/output_lock.h"

struct axis_lengths {
    uint64_t least, most;
};

/* What the parts of a merge add up to. Starts as zeros. */
struct report {
    uint64_t rows;
    VEC(uint64_t) sizes;           /* by part */
    VEC(struct axis_lengths) axes; /* of each target in turn */
};

/* Takes in the part that the plan stands for. */
void report_add_part(struct report *report, const struct plan *plan, uint64_t size);
void report_free(struct report *report);

void report_notices(const struct merge *merge);

/* For --dry-run: each path, its rule and its final shape. */
void report_plan(const struct merge *merge, const struct report *report);

/* The datasets that --stats could not read. */
void report_unsummarised(const struct manifest *manifest);

void report_merged(const struct merge *merge, const struct claim *claim,
                   const struct report *report, bool is_verified, double seconds);
void report_verified(const char *output, const struct manifest *manifest, bool quiet);

#endif
