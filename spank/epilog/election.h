/* Which of a job's nodes have come to the rendezvous, and which of them leads. */
#pragma once

#include "spank/epilog/mailbox.h"
#include "spank/epilog/node_state.h"

struct meeting {
    struct job *job;
    struct rendezvous rendezvous;
    member_list members; /* in the order of the job's nodes */
    struct member *self, *leader;
    struct error absence; /* why not all are here; empty if they are */
};

/* Returns when this node knows who leads; if that is itself, when it knows who has come. */
void meeting_open(struct meeting *meeting, struct job *job);
void meeting_close(struct meeting *meeting);

/* For a node whose leader has failed: it leads now, and knows of no other. */
void meeting_go_it_alone(struct meeting *meeting);

size_t meeting_count_present(const struct meeting *meeting);

/* Whether the job has other nodes, and none of them is here. */
bool meeting_is_alone(const struct meeting *meeting);
