/* The folder that tasks were given if they could not use the buffer; see job_files.h. */
#pragma once

#include "spank/job/job.h"

/* To be freed; NULL if the job has none. */
char *stand_in_find(const struct job *job, const char *submit_dir);

/* Whether $H5CONCAT_DIR, as the saved environment has it, is in the stand-in. */
bool stand_in_is_merged(const struct job *job);

/*
 * Fails if tasks have left files both there and in the buffer, since a merge would take only some.
 * `buffers_have_files` is what the caller knows of the other nodes.
 */
bool stand_in_check_undivided(const struct job *job, bool buffers_have_files, struct error *error);
