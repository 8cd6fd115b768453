/* Decides where the files go that are still in the buffer when the merge is over. */
#pragma once

#include "spank/epilog/stage_out.h"
#include "spank/job/status.h"

/*
 * After a merge, that is beside the output. After a failure it is OUTPUT.parts, and there is a
 * command to retry. Sets the status's copied_to and retry. `mailbox_folder` may be NULL.
 */
enum disposal stage_out_plan(const struct job *job, const char *mailbox_folder,
                             bool has_folder_per_node, struct merge_status *status);
