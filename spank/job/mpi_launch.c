#include "spank/job/mpi_launch.h"

#include "spank/common/argv.h"
#include "spank/job/process.h"
#include "spank/job/rank_exec.h"
#include "util/paths.h"
#include "util/records.h"
#include "util/text.h"

#define RENDEZVOUS_VARIABLE "H5CONCAT_RENDEZVOUS"

void launcher_environment(const struct job *job, strings *environment)
{
    AUTO_FREE char *launchers = path_folder(job->settings.mpiexec);
    words_add(environment, "PATH=%s:/usr/bin:/bin", launchers);
    environment_add(environment, "HOME", getenv("HOME"));
    environment_add(environment, "USER", getenv("USER"));
    environment_add(environment, "HDF5_PLUGIN_PATH", job_variable(job, "HDF5_PLUGIN_PATH"));
    words_add(environment, "OMPI_ALLOW_RUN_AS_ROOT=1");
    words_add(environment, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1");
    words_add(environment, "CUDA_DEVICE_ORDER=PCI_BUS_ID"); /* as Slurm numbers them */
    vec_each (variable, &job->settings.environment)
        environment_override(environment, *variable);

    /* The epilog is outside the job's cgroup, and would see every GPU. A step gets Slurm's. */
    const char *gpus = getenv("SLURM_JOB_GPUS");
    AUTO_FREE char *visible = text_format("CUDA_VISIBLE_DEVICES=%s", gpus ? gpus : "");
    environment_override(environment, visible);
}

void launcher_srun(const struct job *job, struct shape shape, strings *words, strings *environment)
{
    words_add(words, "%s", job->settings.srun);
    words_add(words, "--jobid=%s", job->id);
    words_add(words, "--nodes=%zu", job->nodes.count);
    words_add(words, "--ntasks=%zu", job->nodes.count * shape.ranks);
    words_add(words, "--ntasks-per-node=%u", shape.ranks);
    words_add(words, "--cpus-per-task=%u", shape.threads);
    words_add_all(words, "--job-name=h5concat --overlap --export=ALL --cpu-bind=none "
                         "--kill-on-bad-exit --quiet --input=none --immediate=10");
    words_add_all(words, job->settings.srun_options);
    environment_add(environment, "SLURM_CONF", getenv("SLURM_CONF"));
    environment_add(environment, "SLURM_JOB_ID", job->id);
    environment_add(environment, "SLURM_RESTART_COUNT", job_variable(job, "SLURM_RESTART_COUNT"));
    /* PMIx's shared memory fails in job_container/tmpfs. */
    environment_override(environment, "PMIX_MCA_gds=hash");
}

/* Slurm starts no step in a job that has ended, so each node's epilog starts its own daemon. */
void launcher_mpiexec(const struct rendezvous *rendezvous, const word_list *hosts,
                      struct shape shape, strings *words, strings *environment)
{
    const struct job *job = rendezvous->job;
    struct buffer places = {0};
    vec_each (host, hosts) {
        AUTO_FREE char *slots = text_format("%s%s:%u", places.size ? "," : "", *host, shape.ranks);
        buffer_append_text(&places, slots);
    }
    words_add(words, "%s", job->settings.mpiexec);
    words_add_all(words,
                  "--bind-to none --oversubscribe --leave-session-attached -x " WORDS_VARIABLE
                  " -x " MEMORY_VARIABLE " -x " GPUS_VARIABLE " -x " RECORDS_VARIABLE);
    words_add_all(words, job->settings.mpiexec_options);
    words_add(words, "--wdir");
    words_add(words, "%s", job_work_dir(job));
    words_add(words, "-n");
    words_add(words, "%zu", hosts->count * shape.ranks);
    words_add(words, "-H");
    vec_append(words, buffer_take_text(&places));

    /* Open MPI 4 reads the first of each pair, and Open MPI 5 the second. */
    words_add(environment, "OMPI_MCA_plm_rsh_agent=%s agent", job->settings.helper);
    words_add(environment, "PRTE_MCA_plm_ssh_agent=%s agent", job->settings.helper);
    words_add_all(environment, "OMPI_MCA_plm=rsh PRTE_MCA_plm=ssh OMPI_MCA_plm_rsh_no_tree_spawn=1 "
                               "PRTE_MCA_plm_ssh_no_tree_spawn=1 OMPI_MCA_routed=direct");
    environment_add(environment, RENDEZVOUS_VARIABLE, rendezvous->folder);
}

int launcher_act_as_agent(int count, char *const *words)
{
    const char *folder = getenv(RENDEZVOUS_VARIABLE);
    AUTO_BUFFER struct buffer command = {0};
    for (int i = 1; i < count; i++) {
        buffer_append_text(&command, words[i]);
        buffer_append_text(&command, " ");
    }
    bool ok =
        folder && count > 1 && letter_post(folder, words[0], LETTER_LAUNCH, buffer_bytes(&command));
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The command is mpiexec's own; no word of the user's is in it. */
void launcher_serve_agent(const struct rendezvous *rendezvous)
{
    AUTO_BUFFER struct buffer command = {0};
    if (!letter_read(rendezvous->folder, rendezvous->host, LETTER_LAUNCH, &command))
        return;
    letter_discard(rendezvous->folder, rendezvous->host, LETTER_LAUNCH);

    AUTO_STRINGS strings words = {0};
    AUTO_STRINGS strings environment = {0};
    words_add_all(&words, "/bin/sh -c");
    vec_append(&words, buffer_take_text(&command));
    launcher_environment(rendezvous->job, &environment);
    process_spawn(&words, &environment, "/", -1);
}
