#include "spank/epilog/election.h"

#include <assert.h>

#include "spank/epilog/stage_out.h"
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

static void read_state(struct mailbox *mailbox, struct node_state *node)
{
    if (node_state_is_present(node) || !mailbox_is_alive(mailbox, node->name))
        return;
    if (mailbox_read(mailbox, node->name, MESSAGE_HERE, &node->message))
        node_state_decode(node);
}

/*
 * Waits for the nodes in their order, and when the time is up checks once more on each. True as
 * soon as the job's first node has come and is another, since a follower need know no more.
 */
static bool wait_for_nodes(struct election *election)
{
    const struct node_state *first = election->nodes.at;
    double deadline = clock_seconds() + mailbox_arrival_seconds(election->mailbox);
    for (bool is_last_pass = false;; is_last_pass = !mailbox_pause(election->mailbox, deadline)) {
        bool all_came = true;
        vec_each (node, &election->nodes) {
            if (all_came || is_last_pass)
                read_state(election->mailbox, node);
            if (first != election->self && node_state_is_present(first))
                return true;
            all_came &= node_state_is_present(node);
        }
        if (all_came || is_last_pass)
            return false;
    }
}

static void describe_absence(struct election *election)
{
    vec_each (node, &election->nodes) {
        if (!node_state_is_present(node) && !election->absence.text[0])
            error_set(&election->absence,
                      "the node %s did not come to %s, so files may be missing; it has failed, or "
                      "does not share that folder",
                      node->name, mailbox_folder(election->mailbox));
    }
}

void election_open(struct election *election, struct job *job)
{
    *election = (struct election){.job = job};
    list_nodes(election);
    struct node_state *self = election->self;
    node_state_encode(job, stage_out_lock(job), &self->message);
    node_state_decode(self);
    if (job->nodes.count != 1)
        election->mailbox =
            mailbox_open(job, self->host, buffer_bytes(&self->message), &election->absence);
    bool follows_first = election->mailbox && wait_for_nodes(election);
    if (!follows_first)
        describe_absence(election);

    assert(node_state_is_present(self));
    election->leader = election->nodes.at;
    while (!node_state_is_present(election->leader))
        election->leader++;
}

void election_close(struct election *election)
{
    mailbox_close(election->mailbox);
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
