/*
 * Tells whether a folder outlives the job. job_container/tmpfs, namespace/linux and other plugins
 * give a job folders of its own under the usual names, and delete them when it ends. Depending on
 * Slurm's release, slurmstepd itself already sees those, or only its tasks do.
 */
#pragma once

#include <stdbool.h>

struct outside_view {
    int root;
    bool is_from_outside; /* otherwise it is slurmstepd's own, and Slurm's settings must help */
};

/* As root. The view stays good in a task, whatever that has joined since. */
struct outside_view outside_view_open(void);

/* Whether this process finds the same under `path` as one outside the job. */
bool outside_view_agrees(const struct outside_view *view, const char *path);
