/* All that the helper knows of its job: from the plugin, the record and the controller. */
#pragma once

#include "spank/common/config.h"
#include "spank/common/request.h"
#include "spank/job/slurm_api.h"
#include "util/buffer.h"

#define NOT_BY_HAND "this program is for the Slurm plugin to run; see spank_h5concat(8)"

struct job {
    const char *id, *node;
    strings nodes;
    struct config config;
    struct settings settings;
    struct request request;
    double started, deadline; /* of this helper, by clock_seconds */

    int64_t run;             /* the latest on this node, counted from 0 */
    char *folder;            /* of that run, or NULL */
    struct buffer saved_env; /* this node's, or a better one from another; may be empty */
    struct job_state state;
};

bool job_load(struct job *job, int count, char *const *arguments, struct error *error);
void job_free(struct job *job);

/* Fills in `standing`, unless the controller takes too long. */
void job_ask_controller(struct job *job);

/* NULL if it is not there. */
const char *argv_packed_getenv(struct bytes saved_env, const char *name);
const char *job_getenv(const struct job *job, const char *name);

const char *job_work_dir(const struct job *job);

/* $H5CONCAT_DIR as the job saw it, which this node need not have. To be freed; NULL if none. */
char *job_data_folder(const struct job *job);

/* The request's pattern and output, as the engine takes them. The pattern may come back NULL. */
bool job_expand(const struct job *job, char **pattern, char **output, struct error *error);

/* The absolute folder that a path names before the first of its `variable_parts`. To be freed. */
char *job_fixed_folder(const struct job *job, const char *path, const char *variable_parts);

/* The least of the counts, one for each node, in a variable such as SLURM_JOB_CPUS_PER_NODE. */
unsigned job_fewest_per_node(const struct job *job, const char *variable_name);

double job_seconds_left(const struct job *job);
