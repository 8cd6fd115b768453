/* Starts ranks across the job's nodes: with srun while the job runs, and with mpiexec after it. */
#pragma once

#include "spank/epilog/mailbox.h"
#include "spank/job/engine_args.h"

/* What launchers and their daemons run in: the site's variables, and the job's GPUs here. */
void launcher_environment(const struct job *job, strings *environment);

/* Each gives the words that go before a rank's own, and adds what they need to the environment. */
void launcher_srun(const struct job *job, struct shape shape, strings *words, strings *environment);
void launcher_mpiexec(const struct rendezvous *rendezvous, const word_list *hosts,
                      struct shape shape, strings *words, strings *environment);

/* What mpiexec runs in place of ssh: leaves the daemon's command for that host's epilog. */
int launcher_act_as_agent(int count, char *const *words);

/* Starts this host's daemon, if the agent has left its command. */
void launcher_serve_agent(const struct rendezvous *rendezvous);
