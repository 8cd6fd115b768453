/* In sbatch, salloc and srun: registers the options, checks them, and passes them to the job. */
#pragma once

#include <slurm/spank.h>

#include "util/error.h"

/* In every context, since Slurm sends a step its options. */
void submit_register(spank_t spank);

bool submit_request(spank_t spank, int count, char *const *arguments, struct error *error);
