/* What one node's epilog tells the others of itself, in its HERE message. */
#pragma once

#include "spank/job/job.h"

struct node_state {
    const char *name;
    struct buffer message; /* empty if the node has not come; the rest points into it */
    const char *host;
    int64_t run;
    bool holds_lock;    /* so it is the one to empty its folder */
    const char *folder; /* of that run, or no path if it has files in several; or NULL */
    bool is_stale;      /* all that it has is from an earlier run than another's */
    struct bytes saved_env, status;
    struct bytes names; /* of the files that it is to take out, by put_string */
};
typedef VEC(struct node_state) node_states;

static inline bool node_state_is_present(const struct node_state *node)
{
    return node->message.size > 0;
}

void node_state_encode(const struct job *job, bool holds_lock, struct buffer *message);

/* Fills in the rest from `message`. */
void node_state_decode(struct node_state *node);

int64_t node_states_latest_run(const node_states *nodes);

/* Sets `is_stale`, and forgets the files of those nodes. */
void node_states_mark_stale(node_states *nodes);

bool node_states_have_files(const node_states *nodes);

/* Whether a node has files in another $H5CONCAT_DIR than this one, which may be NULL. */
bool node_states_have_files_outside(const node_states *nodes, const char *files);

/* Whether two nodes have a file of one name, so that their copies need a folder each. */
bool node_states_have_name_clash(const node_states *nodes);
