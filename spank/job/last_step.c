#include "spank/job/last_step.h"

#include <math.h>
#include <poll.h>
#include <time.h>

#include "spank/common/job_files.h"
#include "spank/job/live_daemon.h"
#include "spank/job/process.h"
#include "spank/job/run_engine.h"
#include "spank/job/slurm_library.h"
#include "spank/job/status_file.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    LIMIT_MARGIN_SECONDS = 5, /* running into the time limit would make the job a TIMEOUT */
    MIN_USEFUL_SECONDS = 15,
    CONTROLLER_SECONDS = 10,
    LEFTOVER_SECONDS = 3,
    LEFTOVER_PAUSE_MS = 250,
};

/* Slurm ends what the script left running only after this step, but before the epilog. */
static bool has_leftover_processes(const struct job *job)
{
    AUTO_FREE char *files = job_data_folder(job);
    AUTO_FREE char *variable = text_format("H5CONCAT_DIR=%s", files);
    return job->state.has_other_steps || process_exists_with(variable);
}

/* Slurm still lists a step for a moment after its srun has returned. */
static bool wait_for_leftover_processes(struct job *job)
{
    double deadline = clock_seconds() + LEFTOVER_SECONDS;
    while (has_leftover_processes(job)) {
        if (!process_may_go_on(deadline))
            return false;
        poll(NULL, 0, LEFTOVER_PAUSE_MS);
        job_ask_controller(job);
    }
    return job->state.is_running;
}

/* A job that did not ask may well have no files, and the epilog sees that without a launch. */
static bool is_likely_empty(const struct job *job)
{
    AUTO_STRINGS strings names = {0};
    job_list_files(job, &names);
    return !job->request.pattern && !names.count;
}

/* Under stage=auto, the epilog can do what a last step cannot. */
static bool is_for_epilog(struct job *job, double seconds_to_limit)
{
    if (job->settings.stage != STAGE_AUTO)
        return false;
    if (!job->request.required && (seconds_to_limit < MIN_USEFUL_SECONDS || is_likely_empty(job)))
        return true;
    return !wait_for_leftover_processes(job);
}

static const char *const shortfalls[] = {
    [RESULT_PENDING] =
        "the merge had to be left to the epilog, as when the script leaves processes behind",
    [RESULT_NOTHING] = "nothing was merged",
    [RESULT_PARTIAL] = "a set is partial",
    [RESULT_FAILED] = "the merge failed",
    [RESULT_SKIPPED] = NULL,
};

void last_step_run(struct job *job)
{
    job_ask_controller(job);
    double to_limit = difftime((time_t)job->state.end_time, time(NULL)) - LIMIT_MARGIN_SECONDS;
    double deadline = fmin(job->deadline, clock_seconds() + to_limit);
    /* A script that traps SIGTERM may exit with 0 from a job that was cancelled. */
    if (!job->state.is_running)
        return;
    slurm_library_watch_job(&job->state);
    live_daemon_await(job, deadline);
    if (job->settings.stage == STAGE_EPILOG || job_is_part_of_array_merge(job) ||
        (!job->has_script_succeeded && job->settings.after_failure != AFTER_FAILURE_MERGE))
        return;

    AUTO(status_free) struct merge_status status = {.fields.is_from_step = true};
    status_file_read_progress(&status, job);
    if (job->folder && !is_for_epilog(job, to_limit))
        run_engine_in_step(job, deadline, &status);
    const char *shortfall = shortfalls[status.fields.result];
    if (job->request.required && job->has_script_succeeded && shortfall) {
        job_ask_controller(job);
        status.fields.has_failed_job = job->state.is_running; /* unless it was cancelled */
    }
    if (status.fields.has_failed_job)
        status_add_line(&status, "h5concat: --h5-concat-required fails the job, since %s",
                        shortfall);
    status_tell_user(&status, job);

    AUTO_BUFFER struct buffer encoded = {0};
    AUTO_FREE char *path = job->folder ? path_join(job->folder, JOB_FILES_STATUS) : NULL;
    status_encode(&status, &encoded);
    if (path)
        file_post(path, buffer_bytes(&encoded));
    if (status.fields.has_failed_job)
        slurm_library_fail_job(job->state.id, CONTROLLER_SECONDS);
}
