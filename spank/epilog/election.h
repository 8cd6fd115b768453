/* Which of a job's nodes have come to the mailbox, and which of them leads: the first of those. */
#pragma once

#include "spank/epilog/mailbox.h"
#include "spank/epilog/node_state.h"

struct election {
    struct job *job;
    struct mailbox *mailbox; /* NULL for a job on one node, or if it cannot be opened */
    node_states nodes;       /* in the order of the job's nodes */
    struct node_state *self, *leader;
    struct error absence; /* why not all are here; empty if they are */
};

/* Returns when this node knows who leads; if that is itself, when it knows who has come. */
void election_open(struct election *election, struct job *job);
void election_close(struct election *election);

/* For a node whose leader has failed: it leads now, and knows of no other. */
void election_lead_alone(struct election *election);

size_t election_count_present(const struct election *election);

/* Whether the job has other nodes, and none of them is here. */
bool election_is_alone(const struct election *election);
