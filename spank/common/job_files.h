/*
 * The files in a job's folder, which the plugin and its helper share.
 *
 *   BUFFER/h5concat-JOB/files       $H5CONCAT_DIR
 *                      /record      the saved environment of the job, for the epilog
 *                      /outcome     the status of a merge in the last step
 *                      /live        the lock of a live merge, and the process that it lasts for
 *                      /keeper      the lock of the one node that empties a shared folder
 *                      /restored/   which ranks have had their files of a checkpoint
 *                      /task-failed an empty mark, in a job that has checkpoints
 *                      /restart-N/  all of those, for a later run of a job that was requeued
 *
 * A node that failed still has the files of that run, and they must not mix with the next one's.
 * The names stay as they are, since a job may start under one release and end under the next.
 */
#pragma once

#include "util/text.h"

#define JOB_FILES_DATA "files"
#define JOB_FILES_SAVED_ENV "record"
#define JOB_FILES_STATUS "outcome"
#define JOB_FILES_LOCK "keeper"
#define JOB_FILES_LIVE "live"
#define JOB_FILES_RESTORED "restored"
#define JOB_FILES_TASK_FAILED "task-failed"
#define JOB_FILES_RESTART "restart-"

/* The saved environment is a packed list (see argv.h) of these, and then the job's variables. */
#define SAVED_START "H5CONCAT_RECORD_START"
#define SAVED_FOLDER "H5CONCAT_RECORD_FOLDER"
#define SAVED_WORK_DIR "H5CONCAT_RECORD_WORK_DIR"
#define SAVED_LOG "H5CONCAT_RECORD_LOG" /* only a batch script has one */

/* In a step's environment, if it is the merge's own. */
#define WORDS_VARIABLE "H5CONCAT_WORDS"

/* The id of a job, in what a task with a live merge starts, and in what h5concat run starts. */
#define LIVE_VARIABLE "SLURM_H5CONCAT_LIVE"
#define OWN_FOLDER_VARIABLE "SLURM_H5CONCAT_OWN_FOLDER"

/* The folder of the run that follows this many restarts. To be freed. */
static inline char *job_files_run_folder(const char *folder, int64_t restarts)
{
    return restarts ? text_format("%s/" JOB_FILES_RESTART "%d", folder, (int)restarts)
                    : xstrdup(folder);
}
