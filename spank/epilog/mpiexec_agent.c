#include "spank/epilog/mpiexec_agent.h"

#include "spank/common/argv.h"
#include "spank/job/engine_args.h"
#include "spank/job/mpi_launch.h"
#include "spank/job/process.h"
#include "spank/job/rank_exec.h"
#include "util/records.h"
#include "util/text.h"

/* Each option is followed by its value. */
struct mpiexec_options {
    const char *work_dir, *hosts;
};

static struct mpiexec_options add_for_open_mpi(const char *agent, strings *words,
                                               strings *environment)
{
    argv_add_split(words,
                   "--bind-to none --oversubscribe --leave-session-attached -x " WORDS_VARIABLE
                   " -x " MEMORY_VARIABLE " -x " GPUS_VARIABLE " -x " RECORDS_VARIABLE);
    /* Open MPI 4 reads the first of each pair, and Open MPI 5 the second. */
    argv_add(environment, "OMPI_MCA_plm_rsh_agent=%s", agent);
    argv_add(environment, "PRTE_MCA_plm_ssh_agent=%s", agent);
    argv_add_split(environment,
                   "OMPI_MCA_plm=rsh PRTE_MCA_plm=ssh OMPI_MCA_plm_rsh_no_tree_spawn=1 "
                   "PRTE_MCA_plm_ssh_no_tree_spawn=1 OMPI_MCA_routed=direct");
    return (struct mpiexec_options){.work_dir = "--wdir", .hosts = "-H"};
}

/* Hydra would pass on all variables, and so give every node the leader's GPUs. */
static struct mpiexec_options add_for_hydra(const char *agent, strings *words, strings *environment)
{
    argv_add_split(words, "-genvlist " WORDS_VARIABLE "," MEMORY_VARIABLE "," GPUS_VARIABLE
                          "," RECORDS_VARIABLE " -launcher rsh -launcher-exec");
    argv_add(words, "%s", agent);
    argv_add_split(environment, "I_MPI_HYDRA_BRANCH_COUNT=0 I_MPI_PIN=0");
    return (struct mpiexec_options){.work_dir = "-wdir", .hosts = "-hosts"};
}

void mpiexec_agent_launcher(const struct job *job, const struct mailbox *mailbox,
                            const word_list *hosts, strings *words, strings *environment)
{
    mpi_launch_environment(job, environment);
    if (!mpi_launch_has_ranks(job))
        return;
    unsigned ranks = engine_args_rank_layout(job, &(struct engine_work){0}).ranks;
    struct buffer host_list = {0};
    vec_each (host, hosts) {
        AUTO_FREE char *slots = text_format("%s%s:%u", host_list.size ? "," : "", *host, ranks);
        buffer_append_text(&host_list, slots);
    }

    argv_add(words, "%s", job->settings.mpiexec);
    struct mpiexec_options options;
    if (mpi_library(job->settings.mpi)->mpiexec == MPIEXEC_HYDRA)
        options = add_for_hydra(job->settings.helper, words, environment);
    else
        options = add_for_open_mpi(job->settings.helper, words, environment);
    argv_add_split(words, job->settings.mpiexec_options);
    argv_add(words, "%s", options.hosts);
    vec_append(words, buffer_take_text(&host_list));
    argv_add(words, "%s", options.work_dir);
    argv_add(words, "%s", job_work_dir(job));
    argv_add(words, "-n");
    argv_add(words, "%zu", hosts->count * ranks);
    argv_addenv(environment, MAILBOX_VARIABLE, mailbox_folder(mailbox));
}

bool mpiexec_agent_is_called(int count)
{
    return getenv(MAILBOX_VARIABLE) && count >= 2;
}

int mpiexec_agent_main(int count, char *const *words)
{
    const char *folder = getenv(MAILBOX_VARIABLE);
    AUTO_BUFFER struct buffer command = {0};
    for (int i = 1; i < count; i++) {
        buffer_append_text(&command, words[i]);
        buffer_append_text(&command, " ");
    }
    bool ok = mailbox_post(folder, words[0], MESSAGE_LAUNCH, buffer_bytes(&command));
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The command is mpiexec's own; no word of the user's is in it. */
void mpiexec_agent_serve(const struct job *job, struct mailbox *mailbox, const char *host)
{
    AUTO_BUFFER struct buffer command = {0};
    if (!mailbox_read(mailbox, host, MESSAGE_LAUNCH, &command))
        return;
    mailbox_discard(mailbox_folder(mailbox), host, MESSAGE_LAUNCH);

    AUTO_STRINGS strings words = {0};
    AUTO_STRINGS strings environment = {0};
    argv_add_split(&words, "/bin/sh -c");
    vec_append(&words, buffer_take_text(&command));
    mpi_launch_environment(job, &environment);
    process_spawn(&words, &environment, "/", -1, -1);
}
