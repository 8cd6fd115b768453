#include "comm/launcher.h"

#include <inttypes.h>

#include "util/buffer.h"
#include "util/mpi_library.h"
#include "util/text.h"

/* Inside an mpiexec, Slurm's variables count its daemons, so they come last. */
static const struct launcher {
    const char *size, *rank;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    {"PMI_SIZE", "PMI_RANK"},
    {"MPI_LOCALNRANKS", "MPI_LOCALRANKID"}, /* all that Hydra tells with -pmi-port */
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
};

bool launcher_speaks_mpi(void)
{
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK") ||
           getenv("PMI_PORT") || getenv("PALS_RANKID");
}

static const struct launcher *find_launcher(void)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        if (getenv(launchers[i].size))
            return &launchers[i];
    }
    return NULL;
}

void launcher_place(uint64_t *rank, uint64_t *size)
{
    const struct launcher *launcher = find_launcher();
    const char *rank_text = launcher ? getenv(launcher->rank) : NULL;
    const char *size_text = launcher ? getenv(launcher->size) : NULL;
    *rank = rank_text ? strtoull(rank_text, NULL, 10) : 0;
    *size = size_text ? strtoull(size_text, NULL, 10) : 1;
}

bool launcher_started_this_first(void)
{
    uint64_t rank, size;
    launcher_place(&rank, &size);
    return rank == 0;
}

static char *size_variables(void)
{
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        if (!getenv(launchers[i].size))
            continue;
        buffer_append_text(&names, " ");
        buffer_append_text(&names, launchers[i].size);
    }
    return buffer_take_text(&names);
}

bool launcher_check_joined(uint32_t joined, struct error *error)
{
    const struct launcher *launcher = find_launcher();
    int64_t size;
    if (!launcher || !text_to_integer(getenv(launcher->size), joined + 1, INT32_MAX, &size))
        return true;

    AUTO_FREE char *variables = size_variables();
    const char *type = mpi_library(ENGINE_MPI)->srun_types[0];
    if (ENGINE_MPI == FAMILY_NONE)
        return fail(error,
                    "%" PRId64 " processes were started, but this h5concat was built without MPI, "
                    "so each would merge by itself; start one, or unset%s if that is meant",
                    size, variables);
    if (!launcher_speaks_mpi())
        return fail(error,
                    "srun started %" PRId64 " tasks without MPI, and each would merge by itself; "
                    "use srun --mpi=%s, or unset%s if that is meant",
                    size, type, variables);
    return fail(error,
                "%" PRId64 " processes were started, but MPI joins only %" PRIu32 ", so each would "
                "merge by itself; use srun --mpi=%s%s, or unset%s if that is meant",
                size, joined, type, *MPIEXEC_PATH ? " or " MPIEXEC_PATH : "", variables);
}
