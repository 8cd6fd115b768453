#include "spank/job/run_engine.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/job/engine_report.h"
#include "spank/job/mpi_launch.h"
#include "spank/job/process.h"
#include "spank/job/rank_exec.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/records.h"
#include "util/text.h"

static void add_lines(const struct job *job, struct buffer *lines, bool are_printed,
                      struct engine_report *report, struct merge_status *status)
{
    AUTO_FREE char *text = buffer_take_text(lines);
    for (char *rest = text; rest;)
        engine_report_add(report, job, strsep(&rest, "\n"), are_printed, status);
}

/*
 * The root rank may be on another node, so the file goes beside the status file, in the working
 * directory. If it cannot be created, the engine fails to open it and uses standard output.
 */
static char *create_records_file(const struct job *job)
{
    AUTO_FREE char *beside = text_format("%s/h5concat-%s.records", job_work_dir(job), job->id);
    char *path = path_temporary(beside);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    close_descriptor(&fd);
    return path;
}

/* Of a step's other nodes only srun tells, and only in words. */
static bool srun_says_out_of_memory(const struct buffer *printed)
{
    static const char words[] = "Out Of Memory";
    return printed->size && memmem(printed->data, printed->size, words, strlen(words));
}

/* The first way is tried twice: on a busy node, Open MPI 4.1 now and then crashes as it starts. */
bool engine_run_command(const struct engine_run *run, size_t attempt, strings *words)
{
    if (attempt > max_u64(1, run->mpi_types.count))
        return false;
    const char *mpi_type = run->mpi_types.count ? run->mpi_types.at[attempt - (attempt > 0)] : "";
    vec_each (word, &run->launcher) {
        argv_add(words, "%s", *word);
        if (word == run->launcher.at && *mpi_type)
            argv_add(words, "--mpi=%s", mpi_type);
    }
    return true;
}

static struct engine_report launch(const struct job *job, struct engine_run *run, strings *words,
                                   struct merge_status *status)
{
    struct engine_report report = {0};
    AUTO_BUFFER struct buffer printed = {0};
    AUTO_BUFFER struct buffer written = {0};
    AUTO_FREE char *path = create_records_file(job);
    AUTO_FREE char *variable = text_format(RECORDS_VARIABLE "=%s", path);
    argv_putenv(&run->environment, variable);
    report.wait_status =
        process_run(words, &run->environment, job_work_dir(job), run->deadline, &printed);
    report.was_out_of_memory = report.wait_status != 0 && report.wait_status != PROCESS_STOPPED &&
                               (job_ran_out_of_memory(job) || srun_says_out_of_memory(&printed));
    file_read(path, &written); /* what cannot be read shows as missing records */
    unlink(path);
    add_lines(job, &written, false, &report, status);
    add_lines(job, &printed, true, &report, status);
    return report;
}

static void conclude_by_records(const struct engine_report *report, struct merge_status *status)
{
    if (!status->outputs.count)
        status->fields.result = RESULT_NOTHING;
    else
        status->fields.result = report->has_partial_output ? RESULT_PARTIAL : RESULT_MERGED;
}

/* Success takes every record. What befalls MPI after the last one does not undo the merge. */
static bool conclude(const struct engine_report *report, const struct engine_run *run,
                     double seconds, struct merge_status *status)
{
    if (status->fields.result == RESULT_FAILED)
        return true;
    if (report->has_end && !report->has_gap) {
        conclude_by_records(report, status);
        return true;
    }
    if (report->wait_status == PROCESS_STOPPED) {
        status_fail(status, "the merge was stopped after %.0f seconds, when its time was up",
                    seconds);
        return false;
    }
    if (run->was_out_of_memory) {
        status_fail(status, "the kernel killed the merge for lack of memory; %s",
                    run->mpi_types.count ? "give the job more, with --mem"
                                         : "merge its files by hand, where there is more");
        return false;
    }
    if (report->wait_status != 0) {
        status_fail(
            status,
            "%s could not run the merge to its end; h5concat doctor checks the installation",
            run->launcher.at[0]);
        vec_each (line, &report->launcher_lines)
            status_add_line(status, "h5concat:   %s", *line);
        return false;
    }
    status_fail(status, "the merge ended, but its report is incomplete; look for its outputs, and "
                        "check them with h5concat verify");
    return true;
}

static bool launch_until_started(const struct job *job, struct engine_run *run,
                                 struct merge_status *status)
{
    double start = clock_seconds();
    struct engine_report report = {0};
    status->fields.result = RESULT_PENDING;
    for (size_t attempt = 0;; attempt++) {
        AUTO_STRINGS strings words = {0};
        if (!engine_run_command(run, attempt, &words))
            break;
        strings earlier_lines = report.launcher_lines;
        report = launch(job, run, &words, status);
        run->was_out_of_memory |= report.was_out_of_memory;
        bool is_over =
            report.wait_status == 0 || report.has_start || status->fields.result == RESULT_FAILED;
        /* What the likeliest way said explains the most. */
        bool keeps_earlier = attempt > 1 && !is_over;
        strings_free(keeps_earlier ? &report.launcher_lines : &earlier_lines);
        if (keeps_earlier)
            report.launcher_lines = earlier_lines;
        if (is_over || !process_may_go_on(run->deadline))
            break;
    }
    double seconds = clock_seconds() - start;
    status->fields.milliseconds += (uint64_t)(1000 * seconds);
    bool is_final = conclude(&report, run, seconds, status);
    strings_free(&report.launcher_lines);
    return is_final;
}

void engine_run_use_step(struct engine_run *run, const struct job *job)
{
    if (job->merges_here) {
        mpi_launch_environment(job, &run->environment);
        return;
    }
    mpi_launch_srun(job, &run->work, &run->launcher, &run->environment);
    mpi_launch_srun_types(&job->settings, &run->mpi_types);
    rank_exec_ask_for_check(job, &run->environment);
}

bool engine_run_prepare(struct engine_run *run, const struct job *job, struct error *error)
{
    AUTO_STRINGS strings engine = {0};
    if (!mpi_launch_check(job, error) || !engine_args_build(job, &run->work, &engine, error))
        return false;
    rank_exec_describe(job, &run->work, &engine, &run->environment);
    argv_add(&run->launcher, "%s", job->settings.helper);
    argv_add(&run->launcher, "rank");
    return true;
}

void engine_run_free(struct engine_run *run)
{
    strings_free(&run->launcher);
    strings_free(&run->environment);
    free(run->mpi_types.at);
}

bool run_engine(const struct job *job, struct engine_run *run, struct merge_status *status)
{
    struct error error;
    bool is_final = true;
    run->work.has_outputs |= status->outputs.count > 0;
    if (engine_run_prepare(run, job, &error))
        is_final = launch_until_started(job, run, status);
    else
        status_fail(status, "%s", error.text);
    engine_run_free(run);
    return is_final;
}

void run_engine_in_step(const struct job *job, double deadline, struct merge_status *status)
{
    status->fields.were_steps_sound = !job->state.has_failed_step;
    struct engine_run run = {.work.has_job_failed = !job->has_script_succeeded,
                             .deadline = deadline};
    engine_run_use_step(&run, job);
    if (run_engine(job, &run, status) || job->settings.stage != STAGE_AUTO)
        return;
    status_reopen(status);
    if (run.was_out_of_memory)
        status_add_line(status, "h5concat: notice: the kernel killed the merge for lack of memory, "
                                "so it is left to the epilog; give the job more, with --mem");
}

bool run_engine_here(const struct job *job, struct engine_work work, double deadline,
                     struct merge_status *status)
{
    struct job alone = *job;
    alone.merges_here = true;
    struct engine_run run = {.work = work, .deadline = deadline};
    engine_run_use_step(&run, &alone);
    return run_engine(&alone, &run, status);
}
