/* What Slurm tells a hook in slurmstepd of its step. */
#pragma once

#include <slurm/slurm.h>
#include <slurm/spank.h>

#include "spank/common/argv.h"

static inline char **step_environment(spank_t spank)
{
    char **environment = NULL;
    spank_get_item(spank, S_JOB_ENV, &environment);
    return environment;
}

static inline const char *step_getenv(spank_t spank, const char *name)
{
    return argv_getenv(step_environment(spank), name);
}

static inline bool step_is_batch_script(spank_t spank)
{
    uint32_t step = 0;
    return spank_get_item(spank, S_JOB_STEPID, &step) == ESPANK_SUCCESS &&
           step == SLURM_BATCH_SCRIPT;
}
