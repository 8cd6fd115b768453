#include "util/mpi_library.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* Which protocol a library speaks to Slurm is chosen when it is built, and cannot be asked. */
static const struct mpi_library libraries[] = {
    [FAMILY_OPENMPI] = {.name = "Open MPI",
                        .mpiexec = MPIEXEC_OPENMPI,
                        .srun_types = {"pmix", "pmi2"}},
    [FAMILY_MPICH] = {.name = "MPICH", .mpiexec = MPIEXEC_HYDRA, .srun_types = {"pmi2", "pmix"}},
    [FAMILY_INTEL] = {.name = "Intel MPI",
                      .mpiexec = MPIEXEC_HYDRA,
                      .srun_types = {"pmi2", "pmix"}},
    [FAMILY_CRAY] = {.name = "Cray MPICH", .srun_types = {"cray_shasta", "pmi2"}},
    [FAMILY_OTHER] = {.name = "this MPI", .srun_types = {"pmix", "pmi2"}},
    [FAMILY_NONE] = {.name = "no MPI", .srun_types = {"none"}},
};

const struct mpi_library *mpi_library(enum mpi_family family)
{
    return &libraries[family];
}

int mpi_library_hydra_socket(void)
{
    const char *number = getenv("MPI_LOCALRANKID") ? getenv("PMI_FD") : NULL;
    int64_t fd;
    return number && text_to_integer(number, 0, INT_MAX, &fd) ? (int)fd : -1;
}

const char *mpi_library_two_ranks(const struct mpi_library *library)
{
    /* Inside a job, Hydra would start a step on each of its nodes. */
    if (library->mpiexec == MPIEXEC_HYDRA)
        return "-launcher fork -hosts localhost -n 2";
    return "--allow-run-as-root --oversubscribe -n 2";
}

/* A rank that takes itself for the only one prints the version too. */
bool mpi_library_ranks_joined(const char *output)
{
    const char *first = output ? strstr(output, PACKAGE_NAME " ") : NULL;
    return first && !strstr(first + 1, PACKAGE_NAME " ");
}
