#include "spank/epilog/stage_out_lead.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "spank/common/stand_in.h"
#include "spank/epilog/stage_out_plan.h"
#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    MAX_NODE_LINES = 8
};

static struct stage_out_report carry_out(const struct election *election, struct bytes order)
{
    enum disposal disposal = (enum disposal)get_u64(&order);
    return stage_out(election->job, election->self->holds_lock, disposal, get_string(&order));
}

void stage_out_follow(const struct election *election, struct bytes order)
{
    struct stage_out_report report = carry_out(election, order);
    report.ran_out_of_memory = job_ran_out_of_memory(election->job);
    mailbox_post(mailbox_folder(election->mailbox), election->job->node, MESSAGE_REPORT,
                 bytes_of(&report, sizeof report));
}

static void add_report(struct merge_status *status, const char *node,
                       const struct stage_out_report *report)
{
    status->fields.files_copied += report->copied;
    status->fields.hdf5_files_copied += report->copied_hdf5;
    status->fields.files_deleted += report->deleted;
    if (report->left && status->fields.files_left < MAX_NODE_LINES)
        status_add_line(status, "h5concat: notice: %s still has %s in its buffer (%s)", node,
                        label_count(report->left, "file").text, report->first_reason);
    status->fields.files_left += report->left;
    status->bytes_in_buffer += report->bytes_left;
    if (report->ran_out_of_memory && status->fields.result == RESULT_FAILED)
        status_add_line(status,
                        "h5concat: notice: during the merge, the kernel killed a process on %s for "
                        "lack of memory",
                        node);
}

static void collect_report(struct election *election, const struct node_state *node,
                           struct merge_status *status)
{
    const char *folder = mailbox_folder(election->mailbox);
    AUTO_BUFFER struct buffer message = {0};
    bool is_alive = true;
    while (!mailbox_read(election->mailbox, node->name, MESSAGE_REPORT, &message) && is_alive)
        is_alive = mailbox_is_still_alive(election->mailbox, node->name) &&
                   mailbox_pause(election->mailbox, election->job->deadline);
    struct stage_out_report report = {.left = node->names.size > 0,
                                      .first_reason = "or more: the node did not report back"};
    if (message.size >= offsetof(struct stage_out_report, bytes_left)) /* 0.1.0's ends there */
        memcpy(&report, message.data, min_u64(message.size, sizeof report));
    mailbox_discard(folder, node->name, MESSAGE_REPORT);
    add_report(status, node->name, &report);
}

/* Unlike a buffer, a stand-in can be reached when its node has failed. */
static void notice_stand_in_left(const struct job *job, struct merge_status *status)
{
    for (enum stand_in_place place = 0; !status->fields.files_left && place < STAND_IN_PLACES;
         place++) {
        AUTO_FREE char *link = stand_in_link(job->id, place);
        AUTO_FREE char *own = stand_in_target(link);
        AUTO_FREE char *shared = own ? path_folder(own) : NULL;
        if (shared && stand_in_is_own(shared) && rmdir(shared) != 0 && errno == ENOTEMPTY) {
            status_add_line(status,
                            "h5concat: notice: %s still has what a node that failed, or an earlier "
                            "run of the job, has left",
                            shared);
            return;
        }
    }
}

static void add_summary(struct merge_status *status)
{
    struct label files = label_count(status->fields.files_copied, "file");
    if (status->fields.files_deleted)
        status_add_line(status, "h5concat: deleted %s that no merge took, as this site does",
                        label_count(status->fields.files_deleted, "file").text);
    if (!status->fields.files_copied) {
        free(status->copied_to);
        free(status->retry);
        status->copied_to = status->retry = NULL;
    } else if (!status_needs_rescue(status)) {
        status_add_line(status, "h5concat: moved %s, unchanged, to %s", files.text,
                        status->copied_to);
        if (status->outputs.count && status->fields.hdf5_files_copied > status->outputs_in_buffer)
            status_add_line(
                status,
                "h5concat: notice: if one of those refers to the merged inputs, by a virtual "
                "dataset or an external link, it no longer finds them; read the merged file");
    } else {
        status_add_line(status, "h5concat: saved %s, unmerged, in %s", files.text,
                        status->copied_to);
        if (status->retry)
            status_add_line(status, "h5concat: to try again: %s", status->retry);
    }
}

bool stage_out_all(struct election *election, enum disposal disposal, struct merge_status *status)
{
    bool has_folder_per_node = node_states_have_name_clash(&election->nodes);
    status->is_from_lone_node = election_is_alone(election) && !election->self->status.size;
    if (election_is_alone(election) && disposal == DISPOSAL_MOVE)
        disposal = DISPOSAL_COPY;

    AUTO_BUFFER struct buffer own_order = {0};
    vec_each (node, &election->nodes) {
        AUTO_FREE char *subfolder = path_join(status->copied_to, node->name);
        AUTO_BUFFER struct buffer order = {0};
        put_u64(&order, node->is_stale ? DISPOSAL_PASS_OVER : disposal);
        put_string(&order, has_folder_per_node ? subfolder : status->copied_to);
        if (node == election->self)
            buffer_append(&own_order, order.data, order.size);
        else if (node_state_is_present(node))
            mailbox_post(mailbox_folder(election->mailbox), node->name, MESSAGE_ORDER,
                         buffer_bytes(&order));
    }
    struct stage_out_report report = carry_out(election, buffer_bytes(&own_order));
    add_report(status, election->job->node, &report);
    vec_each (node, &election->nodes) {
        if (node != election->self && node_state_is_present(node))
            collect_report(election, node, status);
    }
    notice_stand_in_left(election->job, status);
    return !status->fields.files_left && election_count_present(election) == election->nodes.count;
}

void stage_out_lead(struct election *election, struct merge_status *status)
{
    enum disposal disposal = stage_out_plan(election->job, mailbox_folder(election->mailbox),
                                            node_states_have_name_clash(&election->nodes), status);
    /* With files or a node missing, or merged already, a retry would merge a part of the set. */
    if (!stage_out_all(election, disposal, status) || status->fields.has_late_files) {
        free(status->retry);
        status->retry = NULL;
    }
    add_summary(status);
}
