/*
 * Reads Slurm's own settings from its files. Newer releases run the epilog without their settings
 * loaded, and asking the controller can block.
 */
#pragma once

#include "util/memory.h"

/* $SLURM_CONF, or else the usual place. */
const char *slurm_conf_path(void);

/* Appends each value of KEY=VALUE in a file and those it includes. False if one cannot be read. */
bool slurm_conf_values(const char *path, const char *key, strings *values);

/*
 * The folder that holds `path` and that Slurm replaces by a private one in each job, on any node;
 * or NULL. To be freed.
 */
char *slurm_conf_private_folder(const char *conf_path, const char *path);
