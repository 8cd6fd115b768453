/* The folder that tasks were given if they could not use the buffer; see job_files.h. */
#pragma once

#include "spank/job/job.h"

/* Appends the job's stand-ins. There are several only if its nodes disagreed on the place. */
void stand_in_list(const struct job *job, strings *folders);

/* Whether a stand-in has files that a merge of $H5CONCAT_DIR would not take. */
bool stand_in_has_other_files(const struct job *job);

#define DIVIDED_FILES                                                                              \
    "not all tasks could use the same $H5CONCAT_DIR, so their files were in two places; ask the "  \
    "site's administrators to run h5concat doctor on this job's nodes"
