/* What only a build with MPI has of comm.h. */
#pragma once

#include <mpi.h>

#include "comm/comm.h"

/* Collective on `ranks`. From now on every call of comm.h works on them; at the start, on all. */
void comm_use(MPI_Comm ranks);

/* MPI_COMM_NULL without a launcher. */
MPI_Comm comm_mpi(void);
