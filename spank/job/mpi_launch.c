#include "spank/job/mpi_launch.h"

#include <string.h>

#include "spank/common/argv.h"
#include "spank/job/engine_args.h"
#include "util/paths.h"
#include "util/text.h"

bool mpi_launch_has_ranks(const struct job *job)
{
    if (job->merges_here)
        return false;
    if (job->is_in_epilog)
        return mpi_library(job->settings.mpi)->mpiexec != MPIEXEC_NONE;
    return job->settings.mpi != FAMILY_NONE;
}

bool mpi_launch_check(const struct job *job, struct error *error)
{
    if (job->nodes.count == 1 || job->merges_here || mpi_launch_has_ranks(job))
        return true;
    if (job->settings.mpi == FAMILY_NONE)
        return fail(error, "this site's h5concat was built without MPI, so it merges only the jobs "
                           "of one node");
    return fail(error,
                "%s has no launcher that works once a job has ended, so this site merges several "
                "nodes only in a last step, which a job gets when its batch script ends in time",
                mpi_library(job->settings.mpi)->name);
}

void mpi_launch_environment(const struct job *job, strings *environment)
{
    AUTO_FREE char *launchers = path_folder(job->settings.mpiexec);
    if (launchers[0] == '/') /* an MPI may have no mpiexec */
        argv_add(environment, "PATH=%s:/usr/bin:/bin", launchers);
    else
        argv_add(environment, "PATH=/usr/bin:/bin");
    /* Open MPI does not start without one, and the node may not know the user. */
    argv_addenv(environment, "HOME", getenv("HOME") ? getenv("HOME") : job_work_dir(job));
    argv_addenv(environment, "USER", getenv("USER"));
    argv_addenv(environment, "HDF5_PLUGIN_PATH", job_getenv(job, "HDF5_PLUGIN_PATH"));
    argv_addenv(environment, "H5CONCAT_PRESET_PATH", job_getenv(job, "H5CONCAT_PRESET_PATH"));
    argv_add(environment, "OMPI_ALLOW_RUN_AS_ROOT=1");
    argv_add(environment, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1");
    argv_add(environment, "CUDA_DEVICE_ORDER=PCI_BUS_ID"); /* as Slurm numbers them */
    vec_each (variable, &job->settings.environment)
        argv_putenv(environment, *variable);

    /* The epilog is outside the job's cgroup, and would see every GPU. A step gets Slurm's. */
    AUTO_FREE char *visible = text_format("CUDA_VISIBLE_DEVICES=%s", job->gpus ? job->gpus : "");
    argv_putenv(environment, visible);
}

void mpi_launch_step(const struct job *job, struct rank_layout layout, strings *words,
                     strings *environment)
{
    argv_add(words, "%s", job->settings.srun);
    argv_add(words, "--jobid=%s", job->id);
    argv_add(words, "--nodes=%zu", job->nodes.count);
    argv_add(words, "--ntasks=%zu", job->nodes.count * layout.ranks);
    argv_add(words, "--ntasks-per-node=%u", layout.ranks);
    if (layout.threads)
        argv_add(words, "--cpus-per-task=%u", layout.threads);
    argv_add_split(words, "--overlap --export=ALL --quiet");
    mpi_launch_environment(job, environment);
    argv_addenv(environment, "SLURM_CONF", getenv("SLURM_CONF"));
    argv_addenv(environment, "SLURM_JOB_ID", job->id);
    argv_addenv(environment, "SLURM_RESTART_COUNT", job_getenv(job, "SLURM_RESTART_COUNT"));
}

/* A live merge holds nothing that a step of the job could wait for, and may use any idle core. */
void mpi_launch_srun(const struct job *job, const struct engine_work *work, strings *words,
                     strings *environment)
{
    struct rank_layout layout = engine_args_rank_layout(job, work);
    layout.threads = work->live_keep ? 0 : layout.threads;
    mpi_launch_step(job, layout, words, environment);
    argv_add_split(words, work->live_keep ? "--job-name=h5concat-live --input=0 " BESIDE_THE_JOB
                                          : "--job-name=h5concat --input=none --immediate=10");
    argv_add_split(words, "--kill-on-bad-exit --cpu-bind=none");
    if (job->settings.srun_options)
        argv_add_split(words, job->settings.srun_options);
    /* PMIx's shared memory fails in job_container/tmpfs. */
    argv_putenv(environment, "PMIX_MCA_gds=hash");
}

void mpi_launch_srun_types(const struct settings *settings, word_list *types)
{
    if (settings->srun_options)
        vec_append(types, "");
    if (settings->srun_options && strstr(settings->srun_options, "--mpi"))
        return;
    for (const char *const *type = mpi_library(settings->mpi)->srun_types; *type; type++)
        vec_append(types, *type);
}
