/* Runs the engine across the job's nodes: under srun as its last step, or under mpiexec after it.
 */
#ifndef H5CONCAT_SPANK_JOB_MERGE_H
#define H5CONCAT_SPANK_JOB_MERGE_H

#include "spank/job/outcome.h"

/* Where the agent leaves each daemon's command. */
#define RENDEZVOUS_VARIABLE "H5CONCAT_RENDEZVOUS"

struct attempt {
    bool has_job_failed;
    double deadline;
    /* For mpiexec alone: */
    const strings *hosts;
    const char *rendezvous;
};

/* Sets the result. Returns false if the engine never came to one, so that it could be tried again.
 */
bool merge_attempt(const struct job *job, const struct attempt *attempt, struct outcome *outcome);

/* What launchers and their daemons run in: the site's variables, and the job's GPUs on this node.
 */
void merge_environment(const struct job *job, strings *environment);

/* The engine's options: the site's, then the user's. */
void merge_options(const struct job *job, strings *words);

/* What each rank runs: takes on the site's caps and becomes the engine. */
int merge_become_rank(void);

#endif
