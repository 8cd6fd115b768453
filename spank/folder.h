/*
 * A job's private folder in the buffer. Root only makes it and, once it is empty, removes it: all
 * that happens inside is done as the user.
 *
 *   BUFFER/h5concat-JOB/files       $H5CONCAT_DIR
 *                      /record      the job's environment and output file
 *                      /outcome     of a merge in the last step
 *                      /keeper      held by the one node that empties a shared folder
 *                      /restart-N/  the same four, for a later run of a job that was requeued
 *
 * A node that failed still has the files of that run, and they must not mix with the next one's.
 */
#ifndef H5CONCAT_SPANK_FOLDER_H
#define H5CONCAT_SPANK_FOLDER_H

#include <sys/types.h>

#include "spank/site.h"

#define FOLDER_FILES "files"
#define FOLDER_RECORD "record"
#define FOLDER_OUTCOME "outcome"
#define FOLDER_KEEPER "keeper"
#define FOLDER_RESTART "restart-"

/* The record is the job's variables and these, each ended by a NUL. */
#define RECORD_START "H5CONCAT_RECORD_START"
#define RECORD_FOLDER "H5CONCAT_RECORD_FOLDER"
#define RECORD_WORK_DIR "H5CONCAT_RECORD_WORK_DIR"
#define RECORD_LOG "H5CONCAT_RECORD_LOG" /* only a batch script has one */

struct job_identity {
    uint32_t id;
    uid_t uid;
    gid_t gid;
};

/* Both return a path to free, or NULL. */
char *folder_create(const char *buffer, const struct job_identity *job, struct error *error);
char *folder_find(struct config *config, const struct job_identity *job);

#endif
