#include "spank/job/epilog.h"

#include <inttypes.h>
#include <string.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "spank/folder.h"
#include "spank/job/member.h"
#include "spank/job/merge.h"
#include "spank/job/process.h"
#include "spank/job/rendezvous.h"
#include "spank/job/rescue.h"

/* Of the time that is left. The rest is for copying the raw files if the merge overruns. */
static const double MERGE_SHARE = 0.6;

enum {
    MAX_NODE_LINES = 8
};

struct epilog {
    struct job *job;
    struct rendezvous rendezvous;
    member_list members; /* in the order of the job's nodes */
    struct member *self;
    struct error absence; /* why not all are here; empty if they are */
};

static bool is_present(const struct member *member)
{
    return member->letter.size > 0;
}

/* A follower need only know who leads. So it waits for those before it, and the leader for all. */
static struct member *gather(struct epilog *epilog)
{
    struct rendezvous *rendezvous = &epilog->rendezvous;
    double deadline =
        clock_seconds() + (rendezvous->folder ? rendezvous_arrival_time(rendezvous) : 0);
    struct member *first = epilog->members.at;
    for (bool is_last_look = false; rendezvous->folder;) {
        bool all_came = true;
        vec_each (member, &epilog->members) {
            if (!is_present(member) && (all_came || is_last_look) &&
                rendezvous_is_alive(rendezvous, member->node) &&
                letter_read(rendezvous->folder, member->node, LETTER_HERE, &member->letter))
                member_open(member);
            if (first != epilog->self && is_present(first))
                return first;
            all_came &= is_present(member);
        }
        if (all_came || is_last_look)
            break;
        is_last_look = !process_pause_before(deadline);
    }
    vec_each (member, &epilog->members) {
        if (!is_present(member) && !epilog->absence.text[0])
            error_set(&epilog->absence,
                      "the node %s did not come to %s, so files may be missing; it has failed, or "
                      "does not share that folder",
                      member->node, rendezvous->folder);
    }
    while (!is_present(first))
        first++;
    return first;
}

/* The batch script's record names the job's output; a node may also hold an earlier run's. */
static void adopt_best_record(struct epilog *epilog, struct outcome *outcome)
{
    const struct member *best = NULL;
    long long best_score = 0;
    vec_each (member, &epilog->members) {
        const char *start = record_variable(member->record, RECORD_START);
        const char *restarts = record_variable(member->record, "SLURM_RESTART_COUNT");
        long long score = !start ? 0
                                 : 1 + (record_variable(member->record, RECORD_LOG) != NULL) +
                                       2 * (restarts ? strtoll(restarts, NULL, 10) : 0);
        if (score > best_score || (score == best_score && score && member->outcome.size)) {
            best = member;
            best_score = score;
        }
    }
    if (!best)
        return;
    epilog->job->record.size = 0;
    buffer_append(&epilog->job->record, best->record.data, best->record.size);
    if (best->outcome.size)
        outcome_decode(outcome, best->outcome);
}

static void merge_now(struct epilog *epilog, struct outcome *outcome)
{
    struct job *job = epilog->job;
    AUTO_FREE char *files = job_files_folder(job);
    bool has_failed = !job->standing.has_succeeded;
    bool is_done = outcome->outputs.count > 0; /* by a last step whose launcher then failed */
    if (!files && getenv(REQUEST_SWITCH)) {
        outcome_fail(outcome, "the job had no folder in the buffer, since it ran no step or the "
                              "buffer is out of order");
    } else if (!files ||
               ((is_done || !job->request.pattern) && !members_have_files(&epilog->members))) {
        outcome->facts.result = outcome->outputs.count ? RESULT_MERGED : RESULT_NOTHING;
    } else if (has_failed && job->settings.after_failure != AFTER_FAILURE_MERGE) {
        outcome->facts.result = RESULT_SKIPPED;
        outcome_say(
            outcome,
            "h5concat: notice: the job did not succeed, and this site does not merge such jobs");
    } else if (job->settings.stage == STAGE_STEP) {
        outcome_fail(
            outcome,
            "this site merges only in a last step, which a job gets when its batch script ends "
            "in time");
    } else if (epilog->absence.text[0]) {
        outcome_fail(outcome, "%s", epilog->absence.text);
    } else {
        AUTO_STRINGS strings hosts = {0};
        vec_each (member, &epilog->members)
            vec_append(&hosts, xstrdup(member->host));
        if (!job->standing.is_known)
            outcome_say(
                outcome,
                "h5concat: notice: Slurm's controller does not say how the job ended, so its "
                "output is marked as partial");
        merge_attempt(job,
                      &(struct attempt){has_failed,
                                        clock_seconds() + MERGE_SHARE * job_seconds_left(job),
                                        &hosts, epilog->rendezvous.folder},
                      outcome);
    }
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

static void collect_report(struct epilog *epilog, const struct member *member,
                           struct outcome *outcome)
{
    const char *folder = epilog->rendezvous.folder;
    AUTO_BUFFER struct buffer report = {0};
    for (bool is_alive = true;
         !letter_read(folder, member->node, LETTER_REPORT, &report) && is_alive;)
        is_alive = rendezvous_is_alive(&epilog->rendezvous, member->node) &&
                   process_pause_before(epilog->job->deadline);
    struct tally tally = {.left = member->names.size > 0,
                          .trouble = "or more: the node did not report back"};
    if (report.size == sizeof tally)
        memcpy(&tally, report.data, sizeof tally);
    letter_discard(folder, member->node, LETTER_REPORT);
    add_tally(outcome, member->node, &tally);
}

static size_t count_present(const struct epilog *epilog)
{
    size_t present = 0;
    vec_each (member, &epilog->members)
        present += is_present(member);
    return present;
}

static bool is_alone(const struct epilog *epilog)
{
    return count_present(epilog) == 1 && epilog->members.count > 1;
}

static void clear_buffers(struct epilog *epilog, struct outcome *outcome)
{
    bool has_folder_per_node = members_have_namesakes(&epilog->members);
    enum disposal disposal =
        rescue_plan(epilog->job, epilog->rendezvous.folder, has_folder_per_node, outcome);
    outcome->is_aside = is_alone(epilog) && !epilog->self->outcome.size;
    if (is_alone(epilog) && disposal == DISPOSAL_MOVE)
        disposal = DISPOSAL_COPY;
    if (count_present(epilog) < epilog->members.count) { /* it would merge a part of the set */
        free(outcome->retry);
        outcome->retry = NULL;
    }

    AUTO_FREE char *own_destination = NULL;
    vec_each (member, &epilog->members) {
        char *destination = has_folder_per_node ? path_join(outcome->copied_to, member->node)
                                                : xstrdup(outcome->copied_to);
        AUTO_BUFFER struct buffer order = {0};
        put_u64(&order, disposal);
        put_string(&order, destination);
        if (member == epilog->self) {
            own_destination = destination;
            continue;
        }
        if (is_present(member))
            letter_post(epilog->rendezvous.folder, member->node, LETTER_ORDER,
                        buffer_bytes(&order));
        free(destination);
    }
    if (epilog->self->is_keeper) {
        struct tally tally = stage_out(epilog->job, disposal, own_destination);
        add_tally(outcome, epilog->job->node, &tally);
    }
    vec_each (member, &epilog->members) {
        if (member != epilog->self && is_present(member))
            collect_report(epilog, member, outcome);
    }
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
            outcome_say(outcome,
                        "h5concat: notice: if one of those refers to the merged inputs, by a "
                        "virtual dataset "
                        "or an external link, it no longer finds them; read the merged file");
    } else {
        outcome_say(outcome, "h5concat: saved %s, unmerged, in %s", files.text, outcome->copied_to);
        if (outcome->retry)
            outcome_say(outcome, "h5concat: to try again: %s", outcome->retry);
    }
}

static void lead(struct epilog *epilog)
{
    struct job *job = epilog->job;
    struct outcome outcome = {0};
    adopt_best_record(epilog, &outcome);
    if (job->request.pattern || members_have_files(&epilog->members))
        job_ask_controller(job);
    if (outcome.facts.result == RESULT_PENDING)
        merge_now(epilog, &outcome);
    clear_buffers(epilog, &outcome);
    if (outcome.facts.result == RESULT_NOTHING && getenv(REQUEST_SWITCH) &&
        !outcome.facts.files_copied)
        outcome_say(&outcome, "h5concat: notice: the job left nothing to merge in $H5CONCAT_DIR");
    sum_up(&outcome);
    outcome_tell_user(&outcome, job);
    outcome_tell_admin(&outcome, job);
    outcome_free(&outcome);
}

/* The command is mpiexec's own; no word of the user's is in it. */
static void start_daemon(const struct job *job, struct buffer *command)
{
    AUTO_STRINGS strings words = {0};
    AUTO_STRINGS strings environment = {0};
    vec_append(&words, xstrdup("/bin/sh"));
    vec_append(&words, xstrdup("-c"));
    vec_append(&words, buffer_take_text(command));
    merge_environment(job, &environment);
    process_spawn(&words, &environment, "/", -1);
}

/* False if the leader gave no order. */
static bool follow(struct epilog *epilog, const struct member *leader)
{
    const struct job *job = epilog->job;
    const struct rendezvous *rendezvous = &epilog->rendezvous;
    AUTO_BUFFER struct buffer letter = {0};
    bool has_order, is_led = true;
    while (!(has_order = letter_read(rendezvous->folder, job->node, LETTER_ORDER, &letter)) &&
           is_led) {
        if (letter_read(rendezvous->folder, rendezvous->host, LETTER_LAUNCH, &letter)) {
            letter_discard(rendezvous->folder, rendezvous->host, LETTER_LAUNCH);
            start_daemon(job, &letter);
        }
        is_led =
            rendezvous_is_alive(rendezvous, leader->node) && process_pause_before(job->deadline);
    }
    process_end_all();
    if (!has_order)
        return false;

    struct bytes order = buffer_bytes(&letter);
    enum disposal disposal = (enum disposal)get_u64(&order);
    struct tally tally = {0};
    if (epilog->self->is_keeper)
        tally = stage_out(job, disposal, get_string(&order));
    letter_post(rendezvous->folder, job->node, LETTER_REPORT,
                (struct bytes){(unsigned char *)&tally, sizeof tally});
    return true;
}

static void go_it_alone(struct epilog *epilog, const char *lost_leader)
{
    error_set(&epilog->absence, "the node %s failed during the merge", lost_leader);
    vec_each (member, &epilog->members) {
        if (member != epilog->self) {
            buffer_free(&member->letter);
            *member = (struct member){.node = member->node};
        }
    }
}

void epilog_run(struct job *job)
{
    struct epilog epilog = {.job = job};
    vec_each (node, &job->nodes)
        vec_append(&epilog.members, (struct member){.node = *node});
    vec_each (member, &epilog.members)
        epilog.self = text_equal(member->node, job->node) ? member : epilog.self;
    if (!epilog.self) { /* Slurm has taken it out of the job */
        vec_append(&epilog.members, (struct member){.node = job->node});
        epilog.self = vec_last(&epilog.members);
    }

    rendezvous_prepare(&epilog.rendezvous, job);
    member_describe_self(job, epilog.rendezvous.host, stage_out_claim(job), &epilog.self->letter);
    member_open(epilog.self);
    rendezvous_open(&epilog.rendezvous, buffer_bytes(&epilog.self->letter), &epilog.absence);
    const struct member *leader = gather(&epilog);
    if (leader != epilog.self && !follow(&epilog, leader)) {
        go_it_alone(&epilog, leader->node);
        leader = epilog.self;
    }
    /* A failed node runs its epilog when it comes back. With nothing left, it has nothing to say.
     */
    if (leader == epilog.self && (job->folder || !is_alone(&epilog)))
        lead(&epilog);

    rendezvous_close(&epilog.rendezvous);
    vec_each (member, &epilog.members)
        buffer_free(&member->letter);
    free(epilog.members.at);
}

int epilog_act_as_agent(int count, char *const *words)
{
    const char *folder = getenv(RENDEZVOUS_VARIABLE);
    AUTO_BUFFER struct buffer command = {0};
    for (int i = 1; i < count; i++) {
        buffer_append_text(&command, words[i]);
        buffer_append_text(&command, " ");
    }
    bool ok =
        folder && count > 1 && letter_post(folder, words[0], LETTER_LAUNCH, buffer_bytes(&command));
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
