#include "spank/job/last_step.h"

#include <math.h>
#include <poll.h>
#include <time.h>

#include "spank/common/job_files.h"
#include "spank/job/mpi_launch.h"
#include "spank/job/process.h"
#include "spank/job/rank_exec.h"
#include "spank/job/run_engine.h"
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

static void merge(const struct job *job, double deadline, struct merge_status *status)
{
    status->fields.were_steps_sound = !job->state.has_failed_step;
    struct engine_run run = {.has_job_failed = !job->has_script_succeeded, .deadline = deadline};
    mpi_launch_srun(job, &run.launcher, &run.environment);
    rank_exec_ask_for_check(job, &run.environment);
    mpi_launch_srun_types(&job->settings, &run.mpi_types);
    slurm_api_watch_job(&job->state);
    if (run_engine(job, &run, status) || job->settings.stage != STAGE_AUTO)
        return;
    /* Only the outputs that it finished are kept; the epilog goes on from there. */
    status->fields.result = RESULT_PENDING;
    free(status->error);
    status->error = NULL;
    strings_free(&status->lines);
    status->lines = (strings){0};
    if (run.was_out_of_memory)
        status_add_line(status, "h5concat: notice: the kernel killed the merge for lack of memory, "
                                "so it is left to the epilog; give the job more, with --mem");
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
    if (!job->state.is_running ||
        (!job->has_script_succeeded && job->settings.after_failure != AFTER_FAILURE_MERGE))
        return;

    AUTO(status_free) struct merge_status status = {.fields.is_from_step = true};
    if (job->folder && !is_for_epilog(job, to_limit))
        merge(job, deadline, &status);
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
        slurm_api_fail_job(job->state.id, CONTROLLER_SECONDS);
}
