/* Starts ranks across the job's nodes: with srun while the job runs, and with mpiexec after it. */
#pragma once

#include "spank/epilog/mailbox.h"
#include "spank/job/engine_args.h"

/* What launchers and their daemons run in: the site's variables, and the job's GPUs here. */
void mpi_launch_environment(const struct job *job, strings *environment);

/* Each gives the words that go before a rank's own, and adds what they need to the environment. */
void mpi_launch_srun(const struct job *job, struct rank_layout layout, strings *words,
                     strings *environment);
void mpiexec_agent_launcher(const struct mailbox *mailbox, const word_list *hosts,
                            struct rank_layout layout, strings *words, strings *environment);

/* What mpiexec runs in place of ssh: leaves the daemon's command for that host's epilog. */
int mpiexec_agent_main(int count, char *const *words);

/* Starts this host's daemon, if the agent has left its command. */
void mpiexec_agent_serve(const struct mailbox *mailbox);
