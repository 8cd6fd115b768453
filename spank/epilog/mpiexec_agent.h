/*
 * Starts MPI ranks after a job has ended, when Slurm starts no more steps in it. The leader runs
 * mpiexec with the helper as its agent, in place of ssh. The agent posts each host's daemon command
 * to the mailbox, and that host's epilog runs it.
 */
#pragma once

#include "spank/epilog/mailbox.h"

/* The mpiexec command that goes before a rank's own, if the MPI has one, and its environment. */
void mpiexec_agent_launcher(const struct job *job, const struct mailbox *mailbox,
                            const word_list *hosts, strings *words, strings *environment);

/* Whether mpiexec has started the helper with this many words. Hydra lets it have no mode. */
bool mpiexec_agent_is_called(int count);

/* The agent. Its words are a host, and then the command. Returns an exit status. */
int mpiexec_agent_main(int count, char *const *words);

/* Starts this host's daemon, if the agent has posted its command. */
void mpiexec_agent_serve(const struct job *job, struct mailbox *mailbox, const char *host);
