#include "spank/epilog/stage_out_lead.h"

#include <string.h>

#include "spank/epilog/stage_out_plan.h"
#include "spank/job/process.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    MAX_NODE_LINES = 8
};

static struct tally carry_out(const struct meeting *meeting, struct bytes order)
{
    enum disposal disposal = (enum disposal)get_u64(&order);
    return meeting->self->is_keeper ? stage_out(meeting->job, disposal, get_string(&order))
                                    : (struct tally){0};
}

void clearing_follow(const struct meeting *meeting, struct bytes order)
{
    struct tally tally = carry_out(meeting, order);
    letter_post(meeting->rendezvous.folder, meeting->job->node, LETTER_REPORT,
                (struct bytes){(unsigned char *)&tally, sizeof tally});
}

static void add_tally(struct outcome *outcome, const char *node, const struct tally *tally)
{
    outcome->facts.files_copied += tally->copied;
    outcome->facts.hdf5_files_copied += tally->copied_hdf5;
    outcome->facts.files_deleted += tally->deleted;
    if (tally->left && outcome->facts.files_left < MAX_NODE_LINES)
        outcome_say(outcome, "h5concat: notice: %s still has %s in its buffer (%s)", node,
                    label_count(tally->left, "file").text, tally->trouble);
    outcome->facts.files_left += tally->left;
}

static void collect_report(struct meeting *meeting, const struct member *member,
                           struct outcome *outcome)
{
    const char *folder = meeting->rendezvous.folder;
    AUTO_BUFFER struct buffer report = {0};
    for (bool is_alive = true;
         !letter_read(folder, member->node, LETTER_REPORT, &report) && is_alive;)
        is_alive = rendezvous_is_alive(&meeting->rendezvous, member->node) &&
                   process_pause_before(meeting->job->deadline);
    struct tally tally = {.left = member->names.size > 0,
                          .trouble = "or more: the node did not report back"};
    if (report.size == sizeof tally)
        memcpy(&tally, report.data, sizeof tally);
    letter_discard(folder, member->node, LETTER_REPORT);
    add_tally(outcome, member->node, &tally);
}

static void sum_up(struct outcome *outcome)
{
    struct label files = label_count(outcome->facts.files_copied, "file");
    if (outcome->facts.files_deleted)
        outcome_say(outcome, "h5concat: deleted %s that no merge took, as this site does",
                    label_count(outcome->facts.files_deleted, "file").text);
    if (!outcome->facts.files_copied) {
        free(outcome->copied_to);
        free(outcome->retry);
        outcome->copied_to = outcome->retry = NULL;
    } else if (!outcome_needs_rescue(outcome)) {
        outcome_say(outcome, "h5concat: moved %s, unchanged, to %s", files.text,
                    outcome->copied_to);
        if (outcome->outputs.count && outcome->facts.hdf5_files_copied > outcome->outputs_in_buffer)
            outcome_say(
                outcome,
                "h5concat: notice: if one of those refers to the merged inputs, by a virtual "
                "dataset or an external link, it no longer finds them; read the merged file");
    } else {
        outcome_say(outcome, "h5concat: saved %s, unmerged, in %s", files.text, outcome->copied_to);
        if (outcome->retry)
            outcome_say(outcome, "h5concat: to try again: %s", outcome->retry);
    }
}

void clearing_lead(struct meeting *meeting, struct outcome *outcome)
{
    bool has_folder_per_node = members_have_namesakes(&meeting->members);
    enum disposal disposal =
        rescue_plan(meeting->job, meeting->rendezvous.folder, has_folder_per_node, outcome);
    outcome->is_aside = meeting_is_alone(meeting) && !meeting->self->outcome.size;
    if (meeting_is_alone(meeting) && disposal == DISPOSAL_MOVE)
        disposal = DISPOSAL_COPY;
    /* With a node missing, a retry would merge a part of the set. */
    if (meeting_count_present(meeting) < meeting->members.count) {
        free(outcome->retry);
        outcome->retry = NULL;
    }

    AUTO_BUFFER struct buffer own_order = {0};
    vec_each (member, &meeting->members) {
        AUTO_FREE char *destination = has_folder_per_node
                                          ? path_join(outcome->copied_to, member->node)
                                          : xstrdup(outcome->copied_to);
        AUTO_BUFFER struct buffer order = {0};
        put_u64(&order, member->is_behind ? DISPOSAL_PASS_OVER : disposal);
        put_string(&order, destination);
        if (member == meeting->self)
            buffer_append(&own_order, order.data, order.size);
        else if (member_is_present(member))
            letter_post(meeting->rendezvous.folder, member->node, LETTER_ORDER,
                        buffer_bytes(&order));
    }
    struct tally tally = carry_out(meeting, buffer_bytes(&own_order));
    add_tally(outcome, meeting->job->node, &tally);
    vec_each (member, &meeting->members) {
        if (member != meeting->self && member_is_present(member))
            collect_report(meeting, member, outcome);
    }
    sum_up(outcome);
}
