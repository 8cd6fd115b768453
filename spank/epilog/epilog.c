#include "spank/epilog/epilog.h"

#include "spank/common/argv.h"
#include "spank/common/job_files.h"
#include "spank/common/stand_in.h"
#include "spank/epilog/array_task.h"
#include "spank/epilog/mpiexec_agent.h"
#include "spank/epilog/stage_out.h"
#include "spank/epilog/stage_out_lead.h"
#include "spank/epilog/stage_out_plan.h"
#include "spank/job/process.h"
#include "spank/job/run_engine.h"
#include "spank/job/status_file.h"
#include "util/fs.h"
#include "util/log.h"

enum {
    SECONDS_TO_STOP = 1 /* for an engine that is told to */
};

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
    struct engine_run run = {.work.has_job_failed = !job->state.has_succeeded,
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
    } else if (job->is_cut_short) {
        status_fail(status, "the job was ended, and Slurm left no time to merge its files; "
                            "--reserve stops the command in time");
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

/* Under the threat of SIGKILL the files are saved first. A merge of the copies can lose nothing. */
static void merge_saved_files(const struct job *job, struct merge_status *rescue)
{
    status_file_write(rescue, job);
    struct error unused;
    AUTO_FREE char *pattern = NULL;
    AUTO_FREE char *output = NULL;
    AUTO_FREE char *files = job_data_folder(job);
    if (!job_expand(job, &pattern, &output, &unused))
        return;
    struct merge_status merged = {.fields = rescue->fields};
    vec_each (earlier, &rescue->outputs)
        vec_append(&merged.outputs, xstrdup(*earlier));
    struct engine_work work = {.has_job_failed = !job->state.has_succeeded,
                               .saved_folder = rescue->copied_to,
                               .pattern = stage_out_relative_pattern(pattern, files),
                               .output = output};
    run_engine_here(job, work, job->deadline - SECONDS_TO_STOP, &merged);

    AUTO_STRINGS strings rest = {0};
    remove_empty_folders(rescue->copied_to);
    list_files(rescue->copied_to, &rest);
    merged.fields.files_copied = rest.count;
    if (rest.count) {
        merged.copied_to = xstrdup(rescue->copied_to);
        status_add_line(&merged, "h5concat: saved %s, unmerged, in %s",
                        label_count(rest.count, "file").text, merged.copied_to);
    }
    if (rest.count && status_needs_rescue(&merged) && !merged.fields.has_late_files) {
        merged.retry = xstrdup(rescue->retry);
        status_add_line(&merged, "h5concat: to try again: %s", merged.retry);
    }
    status_free(rescue);
    *rescue = merged;
}

static void merge_and_stage_out(struct election *election, struct merge_status *status)
{
    const struct job *job = election->job;
    bool is_pending = status->fields.result == RESULT_PENDING;
    if (is_pending) {
        status_file_read_progress(status, job);
        decide_result(election, status);
    }
    stage_out_lead(election, status);
    if (is_pending && job->is_cut_short && status->retry &&
        !node_states_have_name_clash(&election->nodes) &&
        job_seconds_left(job) > SECONDS_TO_STOP + 1)
        merge_saved_files(job, status);
    if (status->fields.result == RESULT_NOTHING && job->is_requested &&
        !status->fields.files_copied)
        status_add_line(status, "h5concat: notice: the job left nothing to merge in $H5CONCAT_DIR");
}

static bool lead(struct election *election)
{
    struct job *job = election->job;
    struct merge_status status = {0};
    bool is_shared = job_folder_is_shared(job);
    node_states_mark_stale(&election->nodes);
    if (job->tag) /* its job goes on, and how the command has ended is in the status */
        job->state = (struct job_state){.is_known = true};
    else if (is_shared || job->request.pattern || node_states_have_files(&election->nodes) ||
             request_names_whole_array(&job->request))
        job_ask_controller(job);
    if (is_shared && run_goes_on(job)) {
        if (election->self->holds_lock)
            stage_out_unlock(job);
        return true;
    }
    adopt_best_saved_env(election, &status);
    /* The controller speaks of the latest run, and counts the merge's own steps. */
    job->state.has_succeeded &= job->state.restarts <= node_states_latest_run(&election->nodes);
    job->state.has_succeeded |= status.fields.has_failed_job || status.fields.has_command_succeeded;
    job->state.has_failed_step &= !status.fields.were_steps_sound;
    if (!job_is_part_of_array_merge(job) || !array_task_end(election, &status))
        merge_and_stage_out(election, &status);
    status_tell_user(&status, job);
    status_tell_admin(&status, job);
    bool ok = !status_needs_rescue(&status) && status.fields.result != RESULT_PARTIAL &&
              !status.fields.files_left &&
              election_count_present(election) == election->nodes.count;
    ok &= status.fields.result != RESULT_NOTHING || !job->request.output;
    status_free(&status);
    return ok;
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

bool epilog_run(struct job *job)
{
    struct election election;
    election_open(&election, job);
    if (election.leader != election.self && !follow(&election))
        election_lead_alone(&election);
    /* A failed node runs its epilog when it comes back, and then mostly has nothing to say. */
    bool ok = true;
    if (election.leader == election.self && (job->folder || !election_is_alone(&election)))
        ok = lead(&election);
    election_close(&election);
    return ok;
}
