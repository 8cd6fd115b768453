/* A command of h5concat. Each is defined in its own cmd_NAME.c, and main.c lists them. */
#pragma once

#include "options/options.h"

struct command {
    /* The long names of the options that it uses, with commas; NULL for all. */
    const char *options;

    bool works_alone; /* even under a launcher, whose MPI is for the program that follows */

    /* Collective. It reports its own failures. */
    bool (*run)(const struct options *options);
};

extern const struct command cmd_merge, cmd_verify, cmd_keys, cmd_info, cmd_which, cmd_split,
    cmd_restore, cmd_doctor;
