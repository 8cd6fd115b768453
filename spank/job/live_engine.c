#include "spank/job/live_engine.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/job/process.h"
#include "spank/job/status_file.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/records.h"

#define ERROR_PREFIX "h5concat: error: "

enum {
    PAUSE_MS = 100,
    TERM_SECONDS = 2,
};

static bool launch(struct live_engine *live)
{
    AUTO_STRINGS strings words = {0};
    int input[2] = {-1, -1}, output[2] = {-1, -1};
    if (engine_run_command(&live->run, live->attempts++, &words) && pipe2(input, O_CLOEXEC) == 0 &&
        pipe2(output, O_CLOEXEC) == 0)
        live->process = process_spawn(&words, &live->run.environment, job_work_dir(live->job),
                                      input[0], output[1]);
    live->process = live->process > 0 ? live->process : 0;
    live->input = input[1];
    live->output = output[0];
    close_descriptor(&input[0]);
    close_descriptor(&output[1]);
    return live->process;
}

static void tell_absence(struct live_engine *live, const char *reason)
{
    status_add_line(&live->status,
                    "h5concat: notice: the sets now wait for the end of the job, since %s", reason);
    vec_each (line, &live->report.launcher_lines)
        status_add_line(&live->status, "h5concat:   %s", *line);
    status_write_lines(&live->status, live->job);
}

void live_engine_start(struct live_engine *live, const struct job *job)
{
    *live = (struct live_engine){.job = job,
                                 .run.work.live_keep = request_live_keep(&job->request),
                                 .input = -1,
                                 .output = -1};
    live->status.fields.is_from_step = true;
    if (job_is_part_of_array_merge(job)) {
        tell_absence(live, "each needs the files of all tasks of the array");
        return;
    }
    status_file_read_progress(&live->status, job); /* an earlier step's */
    engine_run_use_step(&live->run, job);
    argv_putenv(&live->run.environment, RECORDS_VARIABLE "="); /* so they are printed */
    struct error error;
    if (!engine_run_prepare(&live->run, job, &error))
        tell_absence(live, error.text);
    else if (!launch(live))
        tell_absence(live, "the live merge cannot be started");
    else
        status_file_write_progress(&live->status, job);
}

/* A set that fails here is tried again at the job's end, which then gives the verdict. */
static void soften_errors(struct merge_status *status)
{
    status->fields.result = RESULT_PENDING;
    vec_each (line, &status->lines) {
        if (!text_starts_with(*line, ERROR_PREFIX))
            continue;
        AUTO_FREE char *error = *line;
        *line = text_format("h5concat: notice: a set waits for the end of the job: %s",
                            error + strlen(ERROR_PREFIX));
    }
}

static void pass_on(struct live_engine *live)
{
    uint64_t before = live->report.next_number;
    for (char *line; (line = process_take_line(&live->printed)); free(line))
        engine_report_add(&live->report, live->job, line, true, &live->status);
    soften_errors(&live->status);
    if (live->report.next_number != before)
        status_file_write_progress(&live->status, live->job);
    status_write_lines(&live->status, live->job);
}

static void reap(struct live_engine *live)
{
    waitpid(live->process, NULL, 0);
    close_descriptor(&live->input);
    close_descriptor(&live->output);
    live->input = live->output = -1;
    live->process = 0;
}

void live_engine_attend(struct live_engine *live, int pause_ms)
{
    if (!live->process) {
        poll(NULL, 0, pause_ms);
        return;
    }
    bool is_there = process_read(live->output, pause_ms, &live->printed);
    pass_on(live);
    if (is_there)
        return;
    bool was_told_to_stop = live->input < 0;
    reap(live);
    if (!was_told_to_stop && (live->report.has_start || !launch(live)))
        tell_absence(live, live->report.has_start ? "the live merge was ended"
                                                  : "the live merge did not start");
}

void live_engine_stop(struct live_engine *live, double deadline)
{
    if (!live->job)
        return;
    close_descriptor(&live->input);
    live->input = -1;
    while (live->process && process_may_go_on(deadline))
        live_engine_attend(live, PAUSE_MS);
    if (live->process)
        kill(live->process, SIGTERM);
    for (double end = clock_seconds() + TERM_SECONDS; live->process && clock_seconds() < end;)
        live_engine_attend(live, PAUSE_MS);
    if (live->process) {
        kill(live->process, SIGKILL);
        reap(live);
    }
    engine_run_free(&live->run);
    buffer_free(&live->printed);
    strings_free(&live->report.launcher_lines);
    status_free(&live->status);
    *live = (struct live_engine){0};
}
