/*
 * Where the epilogs of a job's nodes meet: a private folder beside the output. Each node has a
 * mailbox there for each kind of letter, and keeps touching its HERE for as long as it lives.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "spank/job/job.h"

#define LETTER_HERE "here"     /* from each node: who it is and what it has */
#define LETTER_LAUNCH "launch" /* to a host: the command of its MPI daemon */
#define LETTER_ORDER "order"   /* to a node: what to do with its files */
#define LETTER_REPORT "report" /* from a node: what it did */

struct rendezvous {
    const struct job *job;
    char *folder; /* NULL if there is no meeting */
    char *here;
    char host[256];
    pthread_t heart;
    atomic_bool is_beating;
};

/* Sets `job` and `host`. */
void rendezvous_prepare(struct rendezvous *rendezvous, const struct job *job);

/* Posts `here`. A job on one node needs no folder, and gets none. */
bool rendezvous_open(struct rendezvous *rendezvous, struct bytes here, struct error *error);
void rendezvous_close(struct rendezvous *rendezvous);

/* How long to wait for the other nodes to come. */
double rendezvous_arrival_time(const struct rendezvous *rendezvous);

/* Whether a node has touched its HERE of late. One from an earlier run of the job has not. */
bool rendezvous_is_alive(const struct rendezvous *rendezvous, const char *node);

bool letter_post(const char *folder, const char *name, const char *kind, struct bytes contents);
bool letter_read(const char *folder, const char *name, const char *kind, struct buffer *contents);
void letter_discard(const char *folder, const char *name, const char *kind);
