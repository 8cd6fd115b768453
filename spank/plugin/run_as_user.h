/* The one thing that root starts: the helper, as the job's user, with a deadline. */
#pragma once

#include "spank/plugin/job_folder.h"

struct launch {
    const char *helper, *mode;
    int argument_count; /* of plugstack.conf, so that the helper reads the same settings */
    char *const *arguments;
    struct job_identity job;
    const char *folder; /* may be NULL */
    int64_t seconds;
    strings environment;
};

/* Adds NAME=value, unless the value is NULL. */
void launch_set(struct launch *launch, const char *name, const char *value);

/* Passes on the variables that describe a job, as `get` finds them. */
void launch_describe_job(struct launch *launch, const char *request_prefix,
                         const char *(*get)(void *context, const char *name), void *context);

/* Returns within `seconds`, whatever the helper does. Frees the environment. */
bool run_as_user(struct launch *launch, struct error *error);
