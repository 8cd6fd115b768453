#include "spank/epilog/election.h"

#include "spank/epilog/stage_out.h"
#include "spank/job/process.h"
#include "util/log.h"
#include "util/text.h"

static void list_nodes(struct election *election)
{
    const struct job *job = election->job;
    vec_each (name, &job->nodes)
        vec_append(&election->nodes, (struct node_state){.name = *name});
    vec_each (node, &election->nodes) {
        if (text_equal(node->name, job->node))
            election->self = node;
    }
    if (!election->self) { /* Slurm has taken it out of the job */
        vec_append(&election->nodes, (struct node_state){.name = job->node});
        election->self = vec_last(&election->nodes);
    }
}

/* A follower need only know who leads. So it waits for those before it, and the leader for all. */
static struct node_state *gather(struct election *election)
{
    struct mailbox *mailbox = &election->mailbox;
    double deadline = clock_seconds() + (mailbox->folder ? mailbox_arrival_seconds(mailbox) : 0);
    struct node_state *first = election->nodes.at;
    for (bool is_last_look = false; mailbox->folder;) {
        bool all_came = true;
        vec_each (node, &election->nodes) {
            if (!node_state_is_present(node) && (all_came || is_last_look) &&
                mailbox_is_alive(mailbox, node->name) &&
                mailbox_read(mailbox->folder, node->name, MESSAGE_HERE, &node->message))
                node_state_decode(node);
            if (first != election->self && node_state_is_present(first))
                return first;
            all_came &= node_state_is_present(node);
        }
        if (all_came || is_last_look)
            break;
        is_last_look = !process_pause_before(deadline);
    }
    vec_each (node, &election->nodes) {
        if (!node_state_is_present(node) && !election->absence.text[0])
            error_set(&election->absence,
                      "the node %s did not come to %s, so files may be missing; it has failed, or "
                      "does not share that folder",
                      node->name, mailbox->folder);
    }
    while (!node_state_is_present(first))
        first++;
    return first;
}

void election_open(struct election *election, struct job *job)
{
    *election = (struct election){.job = job};
    list_nodes(election);
    struct node_state *self = election->self;
    mailbox_prepare(&election->mailbox, job);
    node_state_encode(job, election->mailbox.host, stage_out_lock(job), &self->message);
    node_state_decode(self);
    mailbox_open(&election->mailbox, buffer_bytes(&self->message), &election->absence);
    election->leader = gather(election);
}

void election_close(struct election *election)
{
    mailbox_close(&election->mailbox);
    vec_each (node, &election->nodes)
        buffer_free(&node->message);
    free(election->nodes.at);
}

void election_lead_alone(struct election *election)
{
    error_set(&election->absence, "the node %s failed during the merge", election->leader->name);
    election->leader = election->self;
    vec_each (node, &election->nodes) {
        if (node != election->self) {
            buffer_free(&node->message);
            *node = (struct node_state){.name = node->name};
        }
    }
}

size_t election_count_present(const struct election *election)
{
    size_t present = 0;
    vec_each (node, &election->nodes)
        present += node_state_is_present(node);
    return present;
}

bool election_is_alone(const struct election *election)
{
    return election_count_present(election) == 1 && election->nodes.count > 1;
}
