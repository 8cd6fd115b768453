/*
 * h5concat run, status and finish. They are part of the engine's program, which then also stands
 * in for the plugin's helper, and they need neither root nor Slurm's library.
 */
#pragma once

#include "options/options.h"

/* Does the work and gives the exit status, unless the words are for the engine itself. */
bool commands_try(int argc, char **argv, int *status);

/* Each returns an exit status. */
int cmd_run(const struct options *options);
int cmd_status(const struct options *options);
int cmd_finish(const struct options *options);
