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

/* The path that folders of saved files are named after: the output's, if that is a safe place. */
char *stage_out_stem(const struct job *job, const char *id, const char *output,
                     const char *mailbox_folder);

/* Relative to $H5CONCAT_DIR, if it leads there. It may be NULL. */
const char *stage_out_relative_pattern(const char *pattern, const char *files);
