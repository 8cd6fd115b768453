#include "spank/epilog/election.h"

#include "spank/epilog/stage_out.h"
#include "spank/job/process.h"
#include "util/log.h"
#include "util/text.h"

static void list_members(struct meeting *meeting)
{
    const struct job *job = meeting->job;
    vec_each (node, &job->nodes)
        vec_append(&meeting->members, (struct member){.node = *node});
    vec_each (member, &meeting->members) {
        if (text_equal(member->node, job->node))
            meeting->self = member;
    }
    if (!meeting->self) { /* Slurm has taken it out of the job */
        vec_append(&meeting->members, (struct member){.node = job->node});
        meeting->self = vec_last(&meeting->members);
    }
}

/* A follower need only know who leads. So it waits for those before it, and the leader for all. */
static struct member *gather(struct meeting *meeting)
{
    struct rendezvous *rendezvous = &meeting->rendezvous;
    double deadline =
        clock_seconds() + (rendezvous->folder ? rendezvous_arrival_time(rendezvous) : 0);
    struct member *first = meeting->members.at;
    for (bool is_last_look = false; rendezvous->folder;) {
        bool all_came = true;
        vec_each (member, &meeting->members) {
            if (!member_is_present(member) && (all_came || is_last_look) &&
                rendezvous_is_alive(rendezvous, member->node) &&
                letter_read(rendezvous->folder, member->node, LETTER_HERE, &member->letter))
                member_open(member);
            if (first != meeting->self && member_is_present(first))
                return first;
            all_came &= member_is_present(member);
        }
        if (all_came || is_last_look)
            break;
        is_last_look = !process_pause_before(deadline);
    }
    vec_each (member, &meeting->members) {
        if (!member_is_present(member) && !meeting->absence.text[0])
            error_set(&meeting->absence,
                      "the node %s did not come to %s, so files may be missing; it has failed, or "
                      "does not share that folder",
                      member->node, rendezvous->folder);
    }
    while (!member_is_present(first))
        first++;
    return first;
}

void meeting_open(struct meeting *meeting, struct job *job)
{
    *meeting = (struct meeting){.job = job};
    list_members(meeting);
    struct member *self = meeting->self;
    rendezvous_prepare(&meeting->rendezvous, job);
    member_describe_self(job, meeting->rendezvous.host, stage_out_claim(job), &self->letter);
    member_open(self);
    rendezvous_open(&meeting->rendezvous, buffer_bytes(&self->letter), &meeting->absence);
    meeting->leader = gather(meeting);
}

void meeting_close(struct meeting *meeting)
{
    rendezvous_close(&meeting->rendezvous);
    vec_each (member, &meeting->members)
        buffer_free(&member->letter);
    free(meeting->members.at);
}

void meeting_go_it_alone(struct meeting *meeting)
{
    error_set(&meeting->absence, "the node %s failed during the merge", meeting->leader->node);
    meeting->leader = meeting->self;
    vec_each (member, &meeting->members) {
        if (member != meeting->self) {
            buffer_free(&member->letter);
            *member = (struct member){.node = member->node};
        }
    }
}

size_t meeting_count_present(const struct meeting *meeting)
{
    size_t present = 0;
    vec_each (member, &meeting->members)
        present += member_is_present(member);
    return present;
}

bool meeting_is_alone(const struct meeting *meeting)
{
    return meeting_count_present(meeting) == 1 && meeting->members.count > 1;
}
