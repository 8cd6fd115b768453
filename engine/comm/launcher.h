/* What mpiexec or srun has told this process through its environment. */
#pragma once

#include <stdint.h>

#include "util/error.h"

/* Whether a launcher waits for this process to start MPI. */
bool launcher_speaks_mpi(void);

/* Which of how many processes this is; 0 of 1 where no launcher started it. */
void launcher_place(uint64_t *rank, uint64_t *size);

/* True also where no launcher started it. */
bool launcher_started_this_first(void);

/*
 * Fails if more processes were started than MPI has joined. An MPI that does not speak its
 * launcher's protocol makes each a world of its own, and each would merge a part of the inputs.
 */
bool launcher_check_joined(uint32_t joined, struct error *error);
