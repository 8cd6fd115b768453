#include "spank/job/mpi_launch.h"

#include "spank/common/argv.h"
#include "spank/job/process.h"
#include "spank/job/rank_exec.h"
#include "util/paths.h"
#include "util/records.h"
#include "util/text.h"

#define MAILBOX_VARIABLE "H5CONCAT_RENDEZVOUS"

void mpi_launch_environment(const struct job *job, strings *environment)
{
    AUTO_FREE char *launchers = path_folder(job->settings.mpiexec);
    argv_add(environment, "PATH=%s:/usr/bin:/bin", launchers);
    argv_addenv(environment, "HOME", getenv("HOME"));
    argv_addenv(environment, "USER", getenv("USER"));
    argv_addenv(environment, "HDF5_PLUGIN_PATH", job_getenv(job, "HDF5_PLUGIN_PATH"));
    argv_add(environment, "OMPI_ALLOW_RUN_AS_ROOT=1");
    argv_add(environment, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1");
    argv_add(environment, "CUDA_DEVICE_ORDER=PCI_BUS_ID"); /* as Slurm numbers them */
    vec_each (variable, &job->settings.environment)
        argv_putenv(environment, *variable);

    /* The epilog is outside the job's cgroup, and would see every GPU. A step gets Slurm's. */
    const char *gpus = getenv("SLURM_JOB_GPUS");
    AUTO_FREE char *visible = text_format("CUDA_VISIBLE_DEVICES=%s", gpus ? gpus : "");
    argv_putenv(environment, visible);
}

void mpi_launch_srun(const struct job *job, struct rank_layout layout, strings *words,
                     strings *environment)
{
    argv_add(words, "%s", job->settings.srun);
    argv_add(words, "--jobid=%s", job->id);
    argv_add(words, "--nodes=%zu", job->nodes.count);
    argv_add(words, "--ntasks=%zu", job->nodes.count * layout.ranks);
    argv_add(words, "--ntasks-per-node=%u", layout.ranks);
    argv_add(words, "--cpus-per-task=%u", layout.threads);
    argv_add_split(words, "--job-name=h5concat --overlap --export=ALL --cpu-bind=none "
                          "--kill-on-bad-exit --quiet --input=none --immediate=10");
    argv_add_split(words, job->settings.srun_options);
    argv_addenv(environment, "SLURM_CONF", getenv("SLURM_CONF"));
    argv_addenv(environment, "SLURM_JOB_ID", job->id);
    argv_addenv(environment, "SLURM_RESTART_COUNT", job_getenv(job, "SLURM_RESTART_COUNT"));
    /* PMIx's shared memory fails in job_container/tmpfs. */
    argv_putenv(environment, "PMIX_MCA_gds=hash");
}

/* Slurm starts no step in a job that has ended, so each node's epilog starts its own daemon. */
void mpiexec_agent_launcher(const struct mailbox *mailbox, const word_list *hosts,
                            struct rank_layout layout, strings *words, strings *environment)
{
    const struct job *job = mailbox->job;
    struct buffer places = {0};
    vec_each (host, hosts) {
        AUTO_FREE char *slots = text_format("%s%s:%u", places.size ? "," : "", *host, layout.ranks);
        buffer_append_text(&places, slots);
    }
    argv_add(words, "%s", job->settings.mpiexec);
    argv_add_split(words,
                   "--bind-to none --oversubscribe --leave-session-attached -x " WORDS_VARIABLE
                   " -x " MEMORY_VARIABLE " -x " GPUS_VARIABLE " -x " RECORDS_VARIABLE);
    argv_add_split(words, job->settings.mpiexec_options);
    argv_add(words, "--wdir");
    argv_add(words, "%s", job_work_dir(job));
    argv_add(words, "-n");
    argv_add(words, "%zu", hosts->count * layout.ranks);
    argv_add(words, "-H");
    vec_append(words, buffer_take_text(&places));

    /* Open MPI 4 reads the first of each pair, and Open MPI 5 the second. */
    argv_add(environment, "OMPI_MCA_plm_rsh_agent=%s agent", job->settings.helper);
    argv_add(environment, "PRTE_MCA_plm_ssh_agent=%s agent", job->settings.helper);
    argv_add_split(environment,
                   "OMPI_MCA_plm=rsh PRTE_MCA_plm=ssh OMPI_MCA_plm_rsh_no_tree_spawn=1 "
                   "PRTE_MCA_plm_ssh_no_tree_spawn=1 OMPI_MCA_routed=direct");
    argv_addenv(environment, MAILBOX_VARIABLE, mailbox->folder);
}

int mpiexec_agent_main(int count, char *const *words)
{
    const char *folder = getenv(MAILBOX_VARIABLE);
    AUTO_BUFFER struct buffer command = {0};
    for (int i = 1; i < count; i++) {
        buffer_append_text(&command, words[i]);
        buffer_append_text(&command, " ");
    }
    bool ok = folder && count > 1 &&
              mailbox_post(folder, words[0], MESSAGE_LAUNCH, buffer_bytes(&command));
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The command is mpiexec's own; no word of the user's is in it. */
void mpiexec_agent_serve(const struct mailbox *mailbox)
{
    AUTO_BUFFER struct buffer command = {0};
    if (!mailbox_read(mailbox->folder, mailbox->host, MESSAGE_LAUNCH, &command))
        return;
    mailbox_discard(mailbox->folder, mailbox->host, MESSAGE_LAUNCH);

    AUTO_STRINGS strings words = {0};
    AUTO_STRINGS strings environment = {0};
    argv_add_split(&words, "/bin/sh -c");
    vec_append(&words, buffer_take_text(&command));
    mpi_launch_environment(mailbox->job, &environment);
    process_spawn(&words, &environment, "/", -1);
}
