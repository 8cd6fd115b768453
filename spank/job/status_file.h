/*
 * h5concat-JOB.json in the working directory: a job's outcome, for scripts. Until there is one, a
 * live merge keeps a hidden file of the same form, with the result "pending".
 */
#pragma once

#include "spank/job/status.h"

#define STATUS_FILE "h5concat-%s.json"
#define PROGRESS_FILE ".h5concat-%s%s.progress" /* with the job's tag */

/* Also deletes the file of progress. */
void status_file_write(const struct merge_status *status, const struct job *job);

void status_file_write_progress(const struct merge_status *status, const struct job *job);
void status_file_forget_progress(const struct job *job);

/* Gives a status that has no outputs yet those of a live merge. */
void status_file_read_progress(struct merge_status *status, const struct job *job);

/* Adds those of a merge that failed for other sets, and left their files in `folder`. */
void status_file_read_earlier(struct merge_status *status, const struct job *job,
                              const char *folder);
