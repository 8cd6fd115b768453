#include "spank/job/mpi_launch.h"

#include "spank/common/argv.h"
#include "spank/job/engine_args.h"
#include "util/paths.h"
#include "util/text.h"

void mpi_launch_environment(const struct job *job, strings *environment)
{
    AUTO_FREE char *launchers = path_folder(job->settings.mpiexec);
    argv_add(environment, "PATH=%s:/usr/bin:/bin", launchers);
    argv_addenv(environment, "HOME", getenv("HOME"));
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

void mpi_launch_srun(const struct job *job, strings *words, strings *environment)
{
    struct rank_layout layout = engine_args_rank_layout(job);
    argv_add(words, "%s", job->settings.srun);
    argv_add(words, "--jobid=%s", job->id);
    argv_add(words, "--nodes=%zu", job->nodes.count);
    argv_add(words, "--ntasks=%zu", job->nodes.count * layout.ranks);
    argv_add(words, "--ntasks-per-node=%u", layout.ranks);
    argv_add(words, "--cpus-per-task=%u", layout.threads);
    argv_add_split(words, "--job-name=h5concat --overlap --export=ALL --cpu-bind=none "
                          "--kill-on-bad-exit --quiet --input=none --immediate=10");
    argv_add_split(words, job->settings.srun_options);
    mpi_launch_environment(job, environment);
    argv_addenv(environment, "SLURM_CONF", getenv("SLURM_CONF"));
    argv_addenv(environment, "SLURM_JOB_ID", job->id);
    argv_addenv(environment, "SLURM_RESTART_COUNT", job_getenv(job, "SLURM_RESTART_COUNT"));
    /* PMIx's shared memory fails in job_container/tmpfs. */
    argv_putenv(environment, "PMIX_MCA_gds=hash");
}
