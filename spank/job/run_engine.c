#include "spank/job/run_engine.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/job/engine_args.h"
#include "spank/job/mpi_launch.h"
#include "spank/job/process.h"
#include "spank/job/rank_exec.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/json.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/records.h"
#include "util/text.h"

enum {
    MAX_LAUNCHER_LINES = 12
};

/* What one launch of the engine has reported. */
struct engine_report {
    int wait_status;
    json_int_t next_number;
    bool has_start, has_end, has_gap, has_partial_output, was_out_of_memory;
    strings launcher_lines; /* shown only if the engine gives no reason for a failure */
};

static json_int_t integer_in(const json_t *record, const char *key)
{
    return json_integer_value(json_object_get(record, key));
}

static const char *text_in(const json_t *record, const char *key)
{
    const char *text = json_string_value(json_object_get(record, key));
    return text ? text : "";
}

static void add_output(const struct job *job, const json_t *record, struct merge_status *status)
{
    status->fields.bytes_in += (uint64_t)integer_in(record, "bytes_in");
    status->fields.bytes_out += (uint64_t)integer_in(record, "bytes_out");
    status->fields.skipped_inputs += (uint64_t)integer_in(record, "inputs_skipped");
    AUTO_BUFFER struct buffer name = {0};
    bytes_from_hex(text_in(record, "name_hex"), &name);
    AUTO_FREE char *output = buffer_take_text(&name);
    vec_append(&status->outputs, path_join(job_work_dir(job), output));
}

/* An interruption or a crash is no verdict on the files, so the merge may be tried again. */
static void add_error(const json_t *record, struct engine_report *report,
                      struct merge_status *status)
{
    json_int_t code = integer_in(record, "code");
    if (code == ERROR_INTERNAL_FAULT)
        vec_append(&report->launcher_lines, xstrdup(text_in(record, "text")));
    else if (code != ERROR_INTERRUPTED && !text_equal(status->error, text_in(record, "text")))
        status_fail(status, "%s", text_in(record, "text"));
}

static void add_record(const struct job *job, const json_t *record, struct engine_report *report,
                       struct merge_status *status)
{
    if (json_object_get(record, "number")) {
        json_int_t number = integer_in(record, "number");
        if (number < report->next_number) /* it reached the file, though its write failed */
            return;
        report->has_gap |= number > report->next_number;
        report->next_number = number + 1;
    }
    const char *type = text_in(record, "record");
    report->has_partial_output |= json_is_true(json_object_get(record, "partial"));
    if (text_equal(type, "message"))
        status_add_line(status, "%s", text_in(record, "text"));
    else if (text_equal(type, "output"))
        add_output(job, record, status);
    else if (text_equal(type, "error"))
        add_error(record, report, status);
    else if (text_equal(type, "start"))
        report->has_start = true;
    else if (text_equal(type, "end"))
        report->has_end = true;
}

/* Empties `lines`. Those that are no records go to `launcher_lines`, unless that is NULL. */
static void add_records(const struct job *job, struct buffer *lines, strings *launcher_lines,
                        struct engine_report *report, struct merge_status *status)
{
    AUTO_FREE char *text = buffer_take_text(lines);
    for (char *rest = text; rest;) {
        char *line = text_trim(strsep(&rest, "\n"));
        AUTO_JSON json_t *record = json_loads(line, 0, NULL);
        bool is_dashes = !line[strspn(line, "-")];
        if (json_object_get(record, "record"))
            add_record(job, record, report, status);
        else if (launcher_lines && !is_dashes && launcher_lines->count < MAX_LAUNCHER_LINES)
            vec_append(launcher_lines, xstrdup(line));
    }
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

static struct engine_report launch(const struct job *job, struct engine_run *run,
                                   const char *mpi_type, struct merge_status *status)
{
    AUTO_STRINGS strings words = {0};
    vec_each (word, &run->launcher) {
        argv_add(&words, "%s", *word);
        if (word == run->launcher.at && *mpi_type)
            argv_add(&words, "--mpi=%s", mpi_type);
    }
    struct engine_report report = {0};
    AUTO_BUFFER struct buffer printed = {0};
    AUTO_BUFFER struct buffer written = {0};
    AUTO_FREE char *path = create_records_file(job);
    AUTO_FREE char *variable = text_format(RECORDS_VARIABLE "=%s", path);
    argv_putenv(&run->environment, variable);
    report.wait_status =
        process_run(&words, &run->environment, job_work_dir(job), run->deadline, &printed);
    report.was_out_of_memory = report.wait_status != 0 && report.wait_status != PROCESS_STOPPED &&
                               (job_ran_out_of_memory(job) || srun_says_out_of_memory(&printed));
    file_read(path, &written); /* what cannot be read shows as missing records */
    unlink(path);
    add_records(job, &written, NULL, &report, status);
    add_records(job, &printed, &report.launcher_lines, &report, status);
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

/* The first way is tried twice: on a busy node, Open MPI 4.1 now and then crashes as it starts. */
static bool launch_until_started(const struct job *job, struct engine_run *run,
                                 struct merge_status *status)
{
    double start = clock_seconds();
    struct engine_report report = {0};
    status->fields.result = RESULT_PENDING;
    for (size_t attempt = 0; attempt <= max_u64(1, run->mpi_types.count); attempt++) {
        const char *type = run->mpi_types.count ? run->mpi_types.at[attempt - (attempt > 0)] : "";
        strings earlier_lines = report.launcher_lines;
        report = launch(job, run, type, status);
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

bool run_engine(const struct job *job, struct engine_run *run, struct merge_status *status)
{
    AUTO_STRINGS strings engine = {0};
    struct error error;
    bool is_final = true;
    if (mpi_launch_check(job, &error) &&
        engine_args_build(job, run->has_job_failed, &engine, &error)) {
        rank_exec_describe(job, &engine, &run->environment);
        argv_add(&run->launcher, "%s", job->settings.helper);
        argv_add(&run->launcher, "rank");
        is_final = launch_until_started(job, run, status);
    } else {
        status_fail(status, "%s", error.text);
    }
    strings_free(&run->launcher);
    strings_free(&run->environment);
    free(run->mpi_types.at);
    return is_final;
}
