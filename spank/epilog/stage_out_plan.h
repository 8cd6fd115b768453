/* Decides where the files go that are still in the buffer when the merge is over. */
#pragma once

#include "spank/epilog/stage_out.h"
#include "spank/job/status.h"

/*
 * After a merge, that is beside the output. After a failure it is OUTPUT.parts, and there is a
 * command to retry. Sets the outcome's copied_to and retry. `rendezvous` may be NULL.
 */
enum disposal rescue_plan(const struct job *job, const char *rendezvous, bool has_folder_per_node,
                          struct outcome *outcome);

static inline bool outcome_needs_rescue(const struct outcome *outcome)
{
    return outcome->facts.result == RESULT_FAILED || outcome->facts.result == RESULT_SKIPPED;
}
