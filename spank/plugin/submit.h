/* In sbatch, salloc and srun: the options, their check, and their way into the job. */
#pragma once

#include <slurm/spank.h>

#include "util/error.h"

/* In every context, since Slurm sends a step its options. */
void submit_register(spank_t spank);

bool submit_request(spank_t spank, int count, char *const *arguments, struct error *error);
