/* What only the plugin's helper asks of Slurm, since it takes the library. */
#pragma once

#include <slurm/slurm.h>

#include "spank/job/slurm_api.h"

/* The settings of slurm.conf, or NULL if this release's library does not export them. */
const slurm_conf_t *slurm_library_config(void);

/* Ends a running job as FAILED, with the exit code 1. */
void slurm_library_fail_job(uint32_t id, unsigned seconds);

/*
 * Has SIGTERM sent to this process once the job no longer runs. Slurm's own signals may miss it,
 * and a last step that outlasts them drains the node.
 */
void slurm_library_watch_job(const struct job_state *state);
