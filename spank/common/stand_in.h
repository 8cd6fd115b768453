/*
 * What tasks get that cannot use the job's folder in the buffer, as when Slurm gives the job a
 * private /var/tmp. It has the same files as that; see job_files.h.
 *
 *   /run/h5concat/JOB.work -> WORK_DIR/h5concat-JOB.buffer/HOST
 *
 * Like a buffer, it has one path on all nodes and yet is each node's own, so their namesakes do not
 * overwrite each other. Root makes a link for each place that might serve, and never follows one.
 * The first task that needs a folder makes it.
 */
#pragma once

#include "util/memory.h"

/* In the order in which tasks try them. */
enum stand_in_place {
    IN_WORK_DIR,
    IN_SUBMIT_DIR,
    IN_HOME,
    STAND_IN_PLACES
};

/* The id of a job whose script uses a stand-in. The prefix carries it through --export=NONE. */
#define STAND_IN_VARIABLE "SLURM_H5CONCAT_STAND_IN"

/*
 * Slurm may tell the prolog the working directory on the script's node alone. The script hands it
 * to its steps, since all nodes must choose the same place.
 */
#define STAND_IN_WORK_DIR_VARIABLE "SLURM_H5CONCAT_WORK_DIR"

/* To be freed. */
char *stand_in_link(const char *job_id, enum stand_in_place place);

/* As root. A link that is there stays as it is, and `parent` may be NULL. */
void stand_in_offer(const char *job_id, enum stand_in_place place, const char *parent);
void stand_in_withdraw(const char *job_id);

/* The folder that a link offers to this node, whether or not it exists. To be freed; or NULL. */
char *stand_in_target(const char *link);

/* Whether a folder of a stand-in exists, and is this user's. */
bool stand_in_is_own(const char *folder);

/* Appends a link to each of the job's stand-ins on this node; there is seldom more than one. */
void stand_in_list(const char *job_id, strings *links);

#define DIVIDED_FILES                                                                              \
    "not all tasks could use the same $H5CONCAT_DIR, so their files were in two places; ask the "  \
    "site's administrators to run h5concat doctor on this job's nodes"
