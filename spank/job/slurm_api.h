/* What Slurm's library says of a job and of the cluster. */
#pragma once

#include <limits.h>
#include <slurm/slurm.h>

#include "util/memory.h"

struct job_state {
    uint32_t id;
    bool is_known, is_running, is_suspended, has_succeeded, has_other_steps, has_failed_step;
    int64_t end_time; /* by its limit */
    uint32_t tasks, restarts;
    bool is_array_task;
    char name[256], array_job[16], array_task[16], work_dir[PATH_MAX];
};

/* Call once, before the others. */
void slurm_api_start(void);

/* The settings of slurm.conf, or NULL if this release's library does not export them. */
const slurm_conf_t *slurm_api_config(void);

/* Appends the names that "n[1-3],m7" stands for. */
void slurm_api_expand_nodes(const char *ranges, strings *nodes);

/* Not `is_known` if the controller gives no answer within `seconds`. */
struct job_state slurm_api_job_state(uint32_t id, unsigned seconds);

/* Ends a running job as FAILED, with the exit code 1. */
void slurm_api_fail_job(uint32_t id, unsigned seconds);

/*
 * Has SIGTERM sent to this process once the job no longer runs. Slurm's own signals may miss it,
 * and a last step that outlasts them drains the node.
 */
void slurm_api_watch_job(const struct job_state *state);
