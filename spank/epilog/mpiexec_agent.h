/*
 * Starts MPI ranks after a job has ended, when Slurm starts no more steps in it. The leader runs
 * mpiexec with an agent in place of ssh. The agent posts each host's daemon command to the mailbox,
 * and that host's epilog runs it.
 */
#pragma once

#include "spank/epilog/mailbox.h"

/* The mpiexec command that goes before a rank's own, and its environment. */
void mpiexec_agent_launcher(const struct job *job, const struct mailbox *mailbox,
                            const word_list *hosts, strings *words, strings *environment);

/* The agent. Its words are a host, and then the command. Returns an exit status. */
int mpiexec_agent_main(int count, char *const *words);

/* Starts this host's daemon, if the agent has posted its command. */
void mpiexec_agent_serve(const struct job *job, const struct mailbox *mailbox, const char *host);
