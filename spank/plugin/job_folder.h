/*
 * A job's private folder in the buffer. Root only makes it and, once it is empty, removes it: all
 * that happens inside is done as the user.
 */
#pragma once

#include <sys/types.h>

#include "spank/common/config.h"

struct job_identity {
    uint32_t id;
    uid_t uid;
    gid_t gid;
};

/* Both return a path to free, or NULL. */
char *job_folder_create(const char *buffer, const struct job_identity *job, struct error *error);
char *job_folder_find(struct config *config, const struct job_identity *job);

/* Never more than rmdir: a folder that is not empty holds something that was not saved. */
bool job_folder_remove(const char *folder, const struct job_identity *job);
