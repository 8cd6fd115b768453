#include "spank/epilog/epilog.h"

#include "spank/common/job_files.h"
#include "spank/epilog/stage_out_lead.h"
#include "spank/job/mpi_launch.h"
#include "spank/job/process.h"
#include "spank/job/run_engine.h"
#include "util/log.h"

/* Of the time that is left. The rest is for copying the raw files if the merge overruns. */
static const double MERGE_SHARE = 0.6;

/* The batch script's record is the best, since it names the job's output. */
static void adopt_best_record(struct meeting *meeting, struct outcome *outcome)
{
    const struct member *best = NULL;
    int best_score = 0;
    vec_each (member, &meeting->members) {
        if (member->is_behind || !record_variable(member->record, RECORD_START))
            continue;
        int score = record_variable(member->record, RECORD_LOG) ? 2 : 1;
        if (score > best_score || (score == best_score && member->outcome.size)) {
            best = member;
            best_score = score;
        }
    }
    if (!best)
        return;
    meeting->job->record.size = 0;
    buffer_append(&meeting->job->record, best->record.data, best->record.size);
    if (best->outcome.size)
        outcome_decode(outcome, best->outcome);
}

static void merge(const struct meeting *meeting, struct outcome *outcome)
{
    const struct job *job = meeting->job;
    AUTO_VEC word_list hosts = {0};
    vec_each (member, &meeting->members)
        vec_append(&hosts, member->host);
    if (!job->standing.is_known)
        outcome_say(outcome, "h5concat: notice: Slurm's controller does not say how the job ended, "
                             "so its output is marked as partial");
    struct attempt attempt = {.has_job_failed = !job->standing.has_succeeded,
                              .deadline = clock_seconds() + MERGE_SHARE * job_seconds_left(job),
                              .rendezvous = &meeting->rendezvous,
                              .hosts = &hosts};
    merge_attempt(job, &attempt, outcome);
}

static void come_to_a_result(const struct meeting *meeting, struct outcome *outcome)
{
    const struct job *job = meeting->job;
    AUTO_FREE char *files = job_files_folder(job);
    bool is_done = outcome->outputs.count > 0; /* by a last step whose launcher then failed */
    if (!files && getenv(REQUEST_SWITCH)) {
        outcome_fail(outcome, "the job had no folder in the buffer, since it ran no step or the "
                              "buffer is out of order");
    } else if (!files ||
               ((is_done || !job->request.pattern) && !members_have_files(&meeting->members))) {
        outcome->facts.result = is_done ? RESULT_MERGED : RESULT_NOTHING;
    } else if (!job->standing.has_succeeded && job->settings.after_failure != AFTER_FAILURE_MERGE) {
        outcome->facts.result = RESULT_SKIPPED;
        outcome_say(
            outcome,
            "h5concat: notice: the job did not succeed, and this site does not merge such jobs");
    } else if (job->settings.stage == STAGE_STEP) {
        outcome_fail(outcome, "this site merges only in a last step, which a job gets when its "
                              "batch script ends in time");
    } else if (meeting->absence.text[0]) {
        outcome_fail(outcome, "%s", meeting->absence.text);
    } else {
        merge(meeting, outcome);
    }
}

static void lead(struct meeting *meeting)
{
    struct job *job = meeting->job;
    struct outcome outcome = {0};
    members_mark_those_behind(&meeting->members);
    adopt_best_record(meeting, &outcome);
    if (job->request.pattern || members_have_files(&meeting->members))
        job_ask_controller(job);
    if (outcome.facts.result == RESULT_PENDING)
        come_to_a_result(meeting, &outcome);
    clearing_lead(meeting, &outcome);
    if (outcome.facts.result == RESULT_NOTHING && getenv(REQUEST_SWITCH) &&
        !outcome.facts.files_copied)
        outcome_say(&outcome, "h5concat: notice: the job left nothing to merge in $H5CONCAT_DIR");
    outcome_tell_user(&outcome, job);
    outcome_tell_admin(&outcome, job);
    outcome_free(&outcome);
}

/* False if the leader gave no order. */
static bool follow(const struct meeting *meeting)
{
    const struct job *job = meeting->job;
    const struct rendezvous *rendezvous = &meeting->rendezvous;
    AUTO_BUFFER struct buffer order = {0};
    bool has_order, is_led = true;
    while (!(has_order = letter_read(rendezvous->folder, job->node, LETTER_ORDER, &order)) &&
           is_led) {
        launcher_serve_agent(rendezvous);
        is_led = rendezvous_is_alive(rendezvous, meeting->leader->node) &&
                 process_pause_before(job->deadline);
    }
    process_end_all();
    if (has_order)
        clearing_follow(meeting, buffer_bytes(&order));
    return has_order;
}

void epilog_run(struct job *job)
{
    struct meeting meeting;
    meeting_open(&meeting, job);
    if (meeting.leader != meeting.self && !follow(&meeting))
        meeting_go_it_alone(&meeting);
    /* A failed node runs its epilog when it comes back, and then mostly has nothing to say. */
    if (meeting.leader == meeting.self && (job->folder || !meeting_is_alone(&meeting)))
        lead(&meeting);
    meeting_close(&meeting);
}
