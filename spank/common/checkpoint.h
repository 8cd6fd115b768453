/*
 * How a job gets its checkpoint back. Before its script or its command starts, the engine chooses
 * one. The choice travels to the tasks in these variables, whose prefix carries them through
 * --export=NONE, and each task runs h5concat restore before it starts. All of that is the user's.
 */
#pragma once

#include <string.h>

#include "spank/common/config.h"
#include "spank/common/request.h"
#include "util/buffer.h"

/* Whose the others are, since a job that submits the next one hands its variables on. */
#define CHECKPOINT_JOB_VARIABLE "SLURM_H5CONCAT_CHECKPOINT_JOB"

/* DIR/PATTERN, absolute and filled in. The job's merges use it too, so that both mean one folder.
 */
#define CHECKPOINT_SPEC_VARIABLE "SLURM_H5CONCAT_CHECKPOINT_SPEC"

/* One of the next two, and then the checkpoint's path. Empty if the job starts afresh. */
#define CHECKPOINT_CHOICE_VARIABLE "SLURM_H5CONCAT_CHECKPOINT_CHOICE"
#define CHOICE_BY_TASK "task:"
#define CHOICE_BY_NODE "node:" /* its files are not one for each task, so each node gets all */

/* For the user: the path alone, and "no" for a step that is to get no files. */
#define CHECKPOINT_VARIABLE "H5CONCAT_CHECKPOINT"
#define RESTORE_VARIABLE "SLURM_H5CONCAT_RESTORE"

static inline const char *checkpoint_of_choice(const char *choice)
{
    return strchr(choice, ':') ? strchr(choice, ':') + 1 : choice;
}

/* The job's environment ends with a NULL. */
struct checkpoint_job {
    const struct request *request;
    const struct settings *settings;
    char *const *environment;
    const char *id;
    uint64_t tasks; /* 0 if unknown */
};

/* Relative to the working directory. To be freed; NULL on failure. */
char *checkpoint_expand(const struct checkpoint_job *job, struct error *error);

/*
 * Runs the engine, which tells the user of its choice or its failure on standard error. With
 * `files`, it also puts all of the checkpoint there. Appends the variables for the job.
 */
bool checkpoint_choose_for_job(const struct checkpoint_job *job, const char *spec,
                               const char *files, strings *variables);

/* Whether the task of this environment is to restore a file before it starts. */
bool checkpoint_is_due(char *const *environment);

/* Runs h5concat restore for it. That writes to standard error, or else to `said`. */
bool checkpoint_restore_for_task(const char *engine, const word_list *site_variables,
                                 char *const *environment, struct buffer *said);
