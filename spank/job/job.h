/* All that the helper knows of its job: from the plugin, from the record, and from the controller.
 */
#ifndef H5CONCAT_SPANK_JOB_JOB_H
#define H5CONCAT_SPANK_JOB_JOB_H

#include "base/buffer.h"
#include "spank/request.h"
#include "spank/site.h"

/* What the controller says. */
struct standing {
    uint32_t id;
    bool is_known, is_running, has_succeeded, has_other_steps;
    int64_t end_time; /* by its limit */
    uint32_t tasks;
    char name[256], array_job[16], array_task[16];
};

struct job {
    const char *id, *node;
    strings nodes;
    struct config config;
    struct settings settings;
    struct request request;
    double started, deadline; /* of this helper, by clock_seconds */

    char *folder;         /* of the latest run on this node, or NULL */
    struct buffer record; /* this node's, or a better one from another; may be empty */
    struct standing standing;
};

bool job_load(struct job *job, int count, char *const *arguments, struct error *error);
void job_free(struct job *job);

/* Fills in `standing`, unless the controller takes too long. */
void job_ask_controller(struct job *job);

/*
 * Has SIGTERM sent to this process once the job no longer runs. Slurm's own signals may miss it,
 * and a last step that outlasts them drains the node.
 */
void job_watch(const struct job *job);

/* How much later than another a node may start its epilog, because its tasks ignore SIGTERM. */
double job_kill_wait(void);

/* NULL if it is not there. */
const char *record_variable(struct bytes record, const char *name);
const char *job_variable(const struct job *job, const char *name);

const char *job_work_dir(const struct job *job);

/* $H5CONCAT_DIR as the job saw it, which this node need not have. To be freed; NULL if no step ran.
 */
char *job_files_folder(const struct job *job);

/* The request's pattern and output, as the engine takes them. The pattern may come back NULL. */
bool job_expand(const struct job *job, char **pattern, char **output, struct error *error);

/* The absolute folder that a path names before it first has one of `variable_parts`. To be freed.
 */
char *job_fixed_folder(const struct job *job, const char *path, const char *variable_parts);

/* The least of the counts, one for each node, in a variable such as SLURM_JOB_CPUS_PER_NODE. */
unsigned job_fewest_per_node(const struct job *job, const char *variable_name);

double job_seconds_left(const struct job *job);

#endif
