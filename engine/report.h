/* What the user is told of a merge that goes well. */
#ifndef H5CONCAT_REPORT_H
#define H5CONCAT_REPORT_H

#include "stage/merge.h"

void report_notices(const struct merge *merge);

/* For --dry-run: each path, its rule and its final shape. */
void report_plan(const struct merge *merge);

/* The datasets that --stats could not read. */
void report_unsummarised(const struct manifest *manifest);

void report_merged(const struct merge *merge, const struct manifest *manifest, double seconds);
void report_verified(const char *output, const struct manifest *manifest, bool quiet);

#endif
