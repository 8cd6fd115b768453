#include "spank/epilog/epilog.h"

#include "spank/common/argv.h"
#include "spank/common/job_files.h"
#include "spank/common/stand_in.h"
#include "spank/epilog/mpiexec_agent.h"
#include "spank/epilog/stage_out.h"
#include "spank/epilog/stage_out_lead.h"
#include "spank/job/process.h"
#include "spank/job/run_engine.h"
#include "util/log.h"

/* Of the time that is left. The rest is for copying the raw files if the merge overruns. */
static const double MERGE_SHARE = 0.6;

/* Prefers the batch script's saved environment, which names the job's output file. */
static void adopt_best_saved_env(struct election *election, struct merge_status *status)
{
    const struct node_state *best = NULL;
    int best_score = 0;
    vec_each (node, &election->nodes) {
        if (node->is_stale || !argv_packed_getenv(node->saved_env, SAVED_START))
            continue;
        int score = argv_packed_getenv(node->saved_env, SAVED_LOG) ? 2 : 1;
        if (score > best_score || (score == best_score && node->status.size)) {
            best = node;
            best_score = score;
        }
    }
    if (!best)
        return;
    election->job->saved_env.size = 0;
    buffer_append(&election->job->saved_env, best->saved_env.data, best->saved_env.size);
    if (best->status.size)
        status_decode(status, best->status);
}

static void merge(const struct election *election, struct merge_status *status)
{
    const struct job *job = election->job;
    AUTO_VEC word_list hosts = {0};
    vec_each (node, &election->nodes)
        vec_append(&hosts, node->host);
    if (!job->state.is_known)
        status_add_line(status,
                        "h5concat: notice: Slurm's controller does not say how the job ended, "
                        "so its output is marked as partial");
    struct engine_run run = {.has_job_failed = !job->state.has_succeeded,
                             .deadline = clock_seconds() + MERGE_SHARE * job_seconds_left(job)};
    mpiexec_agent_launcher(job, election->mailbox, &hosts, &run.launcher, &run.environment);
    status->fields.is_from_step = false;
    run_engine(job, &run, status);
}

static void decide_result(const struct election *election, struct merge_status *status)
{
    const struct job *job = election->job;
    AUTO_FREE char *files = job_data_folder(job);
    bool is_done = status->outputs.count > 0; /* by a last step whose launcher then failed */
    if (node_states_have_files_outside(&election->nodes, files)) {
        status_fail(status, DIVIDED_FILES);
    } else if (!files && job->is_requested) {
        status_fail(status, "the job had no folder in the buffer, since it ran no step or the "
                            "buffer is out of order");
    } else if (!files ||
               ((is_done || !job->request.pattern) && !node_states_have_files(&election->nodes))) {
        status->fields.result = is_done ? RESULT_MERGED : RESULT_NOTHING;
    } else if (!job->state.has_succeeded && job->settings.after_failure != AFTER_FAILURE_MERGE) {
        status->fields.result = RESULT_SKIPPED;
        status_add_line(
            status,
            "h5concat: notice: the job did not succeed, and this site does not merge such jobs");
    } else if (job->settings.stage == STAGE_STEP) {
        status_fail(status, "this site merges only in a last step, which a job gets when its "
                            "batch script ends in time");
    } else if (election->absence.text[0]) {
        status_fail(status, "%s", election->absence.text);
    } else {
        merge(election, status);
    }
}

/* Slurm also runs the epilog on a node that the job gives up, or that failed under --no-kill. */
static bool run_goes_on(const struct job *job)
{
    return (job->state.is_running || job->state.is_suspended) && job->state.restarts == job->run;
}

static void lead(struct election *election)
{
    struct job *job = election->job;
    struct merge_status status = {0};
    bool is_shared = job_folder_is_shared(job);
    node_states_mark_stale(&election->nodes);
    if (is_shared || job->request.pattern || node_states_have_files(&election->nodes))
        job_ask_controller(job);
    if (is_shared && run_goes_on(job)) {
        if (election->self->holds_lock)
            stage_out_unlock(job);
        return;
    }
    adopt_best_saved_env(election, &status);
    /* The controller speaks of the latest run, and counts the merge's own steps. */
    job->state.has_succeeded &= job->state.restarts <= node_states_latest_run(&election->nodes);
    job->state.has_succeeded |= status.fields.has_failed_job;
    job->state.has_failed_step &= !status.fields.were_steps_sound;
    if (status.fields.result == RESULT_PENDING)
        decide_result(election, &status);
    stage_out_lead(election, &status);
    if (status.fields.result == RESULT_NOTHING && job->is_requested && !status.fields.files_copied)
        status_add_line(&status,
                        "h5concat: notice: the job left nothing to merge in $H5CONCAT_DIR");
    status_tell_user(&status, job);
    status_tell_admin(&status, job);
    status_free(&status);
}

/* False if the leader gave no order. */
static bool follow(const struct election *election)
{
    const struct job *job = election->job;
    struct mailbox *mailbox = election->mailbox;
    AUTO_BUFFER struct buffer order = {0};
    bool has_order = false;
    for (bool has_leader = true; has_leader && !has_order;) {
        mpiexec_agent_serve(job, mailbox, election->self->host);
        has_leader = mailbox_is_still_alive(mailbox, election->leader->name) &&
                     mailbox_pause(mailbox, job->deadline);
        has_order = mailbox_read(mailbox, job->node, MESSAGE_ORDER, &order);
    }
    process_end_all();
    if (has_order)
        stage_out_follow(election, buffer_bytes(&order));
    return has_order;
}

void epilog_run(struct job *job)
{
    struct election election;
    election_open(&election, job);
    if (election.leader != election.self && !follow(&election))
        election_lead_alone(&election);
    /* A failed node runs its epilog when it comes back, and then mostly has nothing to say. */
    if (election.leader == election.self && (job->folder || !election_is_alone(&election)))
        lead(&election);
    election_close(&election);
}
