/*
 * Where the epilogs of a job's nodes meet: a private folder beside the output. Each node has a
 * mailbox there for each kind of letter, and keeps touching its HERE for as long as it lives.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "spank/job/job.h"

#define MESSAGE_HERE "here"     /* from each node: who it is and what it has */
#define MESSAGE_LAUNCH "launch" /* to a host: the command of its MPI daemon */
#define MESSAGE_ORDER "order"   /* to a node: what to do with its files */
#define MESSAGE_REPORT "report" /* from a node: what it did */

struct mailbox {
    const struct job *job;
    char *folder; /* NULL if there is no meeting */
    char *here;
    char host[256];
    pthread_t heart;
    atomic_bool is_beating;
};

/* Sets `job` and `host`. */
void mailbox_prepare(struct mailbox *mailbox, const struct job *job);

/* Posts `here`. A job on one node needs no folder, and gets none. */
bool mailbox_open(struct mailbox *mailbox, struct bytes here, struct error *error);
void mailbox_close(struct mailbox *mailbox);

/* How long to wait for the other nodes to come. */
double mailbox_arrival_seconds(const struct mailbox *mailbox);

/* Whether a node has touched its HERE of late. One from an earlier run of the job has not. */
bool mailbox_is_alive(const struct mailbox *mailbox, const char *node);

bool mailbox_post(const char *folder, const char *name, const char *kind, struct bytes contents);
bool mailbox_read(const char *folder, const char *name, const char *kind, struct buffer *contents);
void mailbox_discard(const char *folder, const char *name, const char *kind);
