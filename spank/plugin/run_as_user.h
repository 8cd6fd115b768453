/* The one program that root starts: the helper, as the job's user, with a deadline. */
#pragma once

#include "spank/common/job_description.h"
#include "spank/plugin/job_folder.h"

struct helper_command {
    const char *path, *mode;
    int argument_count; /* of plugstack.conf, so that the helper reads the same settings */
    char *const *arguments;
    struct job_identity job;
    struct job_description description; /* its id and seconds are filled in from these */
    int64_t seconds;
    bool ends_with_daemon; /* an epilog does not, since a new slurmd would not run it again */
};

/* Returns within `seconds`, whatever the helper does. */
bool run_as_user(const struct helper_command *command, struct error *error);
