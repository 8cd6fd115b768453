/* Checks that an mpiexec belongs to the MPI that the engine was built with, for both doctors. */
#pragma once

#include <stdbool.h>

/* Runs an mpiexec with these shell words. Returns its output to be freed, or NULL if it fails. */
typedef char *mpiexec_runner(const void *context, const char *arguments);

bool mpi_check_two_ranks(const char *engine, mpiexec_runner *run, const void *context);
