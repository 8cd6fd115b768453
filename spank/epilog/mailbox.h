/*
 * How the epilogs of a job's nodes send each other messages: as files NAME.KIND, in a private
 * folder beside the output. Each node keeps touching its HERE message, as a heartbeat.
 *
 * Thousands of nodes may wait at once, so each makes at most five calls a second to the file
 * system: one for its heartbeat, and up to four to look for messages, to which mailbox_pause holds
 * it.
 */
#pragma once

#include "spank/job/job.h"

#define MESSAGE_HERE "here"     /* from each node: its node_state */
#define MESSAGE_LAUNCH "launch" /* to a host: the command of its MPI daemon */
#define MESSAGE_ORDER "order"   /* to a node: what to do with its files */
#define MESSAGE_REPORT "report" /* from a node: what it did with them */

struct mailbox;

/* Posts `here`, and starts the heartbeat. NULL on failure. `host` must outlast the mailbox. */
struct mailbox *mailbox_open(const struct job *job, const char *host, struct bytes here,
                             struct error *error);

/* Both take NULL, and the folder is then NULL too. */
void mailbox_close(struct mailbox *mailbox);
const char *mailbox_folder(const struct mailbox *mailbox);

/* How long to wait for the other nodes to come. */
double mailbox_arrival_seconds(const struct mailbox *mailbox);

/* Whether a node's heartbeat is recent. One from an earlier run of the job is not. */
bool mailbox_is_alive(struct mailbox *mailbox, const char *node);

/* The same for a node that is being waited for. It looks only now and then. */
bool mailbox_is_still_alive(struct mailbox *mailbox, const char *node);

/* Reads a message if it has come. */
bool mailbox_read(struct mailbox *mailbox, const char *name, const char *kind,
                  struct buffer *contents);

/* Waits for as long as the looks since the last pause demand. Returns as process_pause_before. */
bool mailbox_pause(struct mailbox *mailbox, double deadline);

/* These take the folder, since mpiexec's agent has no more than that. */
bool mailbox_post(const char *folder, const char *name, const char *kind, struct bytes contents);
void mailbox_discard(const char *folder, const char *name, const char *kind);
