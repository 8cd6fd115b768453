/*
 * How long Slurm lets an epilog run before it drains the node. Newer releases run the epilog
 * without their settings loaded, and asking the controller can block, so this reads slurm.conf
 * itself.
 */
#pragma once

#include <stdint.h>

/* In seconds, or 0 if there is no limit. A cautious guess if slurm.conf cannot be read. */
int64_t epilog_timeout(void);
