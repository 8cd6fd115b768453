/* The folder of h5concat run in one node's buffer. It is laid out as common/job_files.h says. */
#pragma once

#include "util/error.h"

/* Refuses a buffer that is missing or full, or in which others could get at the files. */
bool buffer_folder_create(const char *buffer, const char *folder, struct error *error);

/* Only if it is empty, but for an empty $H5CONCAT_DIR if it `was_unused`. */
void buffer_folder_remove(const char *folder, bool was_unused);
