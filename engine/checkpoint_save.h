/*
 * Merges a job's checkpoints. The job's rules and filters are for its other sets: a checkpoint is
 * merged reversibly and with none, and replaces an earlier one of its name.
 */
#pragma once

#include "merge.h"
#include "options/checkpoint_spec.h"

/* Starts as zeros, and must stay where it is. */
struct checkpoints {
    struct checkpoint_spec spec;
    struct options options;
    const char *pattern;
    set_list sets;
    uint64_t keep;
};
void checkpoints_free(struct checkpoints *checkpoints);

/* Collective. Finds none unless the job has asked for checkpoints. `others` are its other sets. */
bool checkpoints_find(struct checkpoints *checkpoints, const struct options *job,
                      const set_list *others, struct error *error);

/* Collective, as merge_set is. Of the request, it takes the set and `finish`. */
bool checkpoints_merge(const struct checkpoints *checkpoints, struct merge_request request);
