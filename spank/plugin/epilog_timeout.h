/* How long Slurm lets an epilog run before it drains the node. */
#pragma once

#include <stdint.h>

/* In seconds, or 0 if there is no limit. A cautious guess if slurm.conf cannot be read. */
int64_t epilog_timeout(void);
