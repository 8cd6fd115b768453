/* The families of MPI libraries, and how the ranks of each are started. */
#pragma once

#include <stdbool.h>

/* ENGINE_MPI, from configure, is one of these. */
enum mpi_family {
    FAMILY_OPENMPI,
    FAMILY_MPICH, /* and those that keep its launcher, such as MVAPICH */
    FAMILY_INTEL,
    FAMILY_CRAY,
    FAMILY_OTHER,
    FAMILY_NONE,
};
#define FAMILY_NAMES "openmpi|mpich|intel|cray|other|none"

enum mpiexec_kind {
    MPIEXEC_NONE, /* that works without Slurm */
    MPIEXEC_OPENMPI,
    MPIEXEC_HYDRA,
};

struct mpi_library {
    const char *name;
    enum mpiexec_kind mpiexec;
    const char *srun_types[4]; /* for --mpi=, the likeliest first, and then NULL */
};

const struct mpi_library *mpi_library(enum mpi_family family);

/* In a rank that Hydra has started, the socket on which they speak PMI. Otherwise -1. */
int mpi_library_hydra_socket(void);

/* The shell words after mpiexec that start two ranks on this node, before a program's. */
const char *mpi_library_two_ranks(const struct mpi_library *library);

/*
 * Whether this is the output of ranks of `h5concat --version` that MPI has joined. It may be NULL,
 * for a launcher that failed.
 */
bool mpi_library_ranks_joined(const char *output);
