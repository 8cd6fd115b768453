#include "spank/job/engine_report.h"

#include <string.h>

#include "spank/common/argv.h"
#include "util/json.h"
#include "util/paths.h"

enum {
    MAX_LAUNCHER_LINES = 12
};

static char *output_in(const struct job *job, const json_t *record)
{
    AUTO_BUFFER struct buffer name = {0};
    bytes_from_hex(json_text_in(record, "name_hex"), &name);
    AUTO_FREE char *output = buffer_take_text(&name);
    return path_join(job_work_dir(job), output);
}

/* One whose inputs had stayed in the buffer is reported again when they go. */
static void add_output(const struct job *job, const json_t *record, struct merge_status *status)
{
    AUTO_FREE char *output = output_in(job, record);
    vec_each (known, &status->outputs) {
        if (text_equal(*known, output))
            return;
    }
    status->fields.bytes_in += json_count_in(record, "bytes_in");
    status->fields.bytes_out += json_count_in(record, "bytes_out");
    status->fields.skipped_inputs += json_count_in(record, "inputs_skipped");
    vec_append(&status->outputs, xstrdup(output));
}

/* An interruption or a crash is no verdict on the files, so the merge may be tried again. */
static void add_error(const json_t *record, struct engine_report *report,
                      struct merge_status *status)
{
    uint64_t code = json_count_in(record, "code");
    const char *text = json_text_in(record, "text");
    if (code == ERROR_INTERNAL_FAULT)
        vec_append(&report->launcher_lines, xstrdup(text));
    else if (code != ERROR_INTERRUPTED && !text_equal(status->error, text))
        status_fail(status, "%s", text);
}

static void add_failure(const struct job *job, const json_t *record, struct merge_status *status)
{
    struct failed_set set = {.output = output_in(job, record),
                             .error = xstrdup(status->error ? status->error : "")};
    vec_append(&status->failed, set);
    if (!json_is_true(json_object_get(record, "late")))
        return;
    status->fields.has_late_files = true;
    size_t kept = 0;
    vec_each (output, &status->outputs) {
        if (text_equal(*output, set.output))
            free(*output);
        else
            status->outputs.at[kept++] = *output;
    }
    status->outputs.count = kept;
}

static void add_buffer(const struct job *job, const json_t *record, struct merge_status *status)
{
    AUTO_BUFFER struct buffer packed = {0};
    AUTO_STRINGS strings names = {0};
    bytes_from_hex(json_text_in(record, "waiting_hex"), &packed);
    argv_unpack(buffer_bytes(&packed), &names);
    strings_free(&status->waiting);
    status->waiting = (strings){0};
    vec_each (name, &names)
        vec_append(&status->waiting, path_join(job_work_dir(job), *name));
    status->bytes_in_buffer = json_count_in(record, "bytes");
}

static void add_record(const struct job *job, const json_t *record, struct engine_report *report,
                       struct merge_status *status)
{
    if (json_object_get(record, "number")) {
        uint64_t number = json_count_in(record, "number");
        if (number < report->next_number) /* it reached the file, though its write failed */
            return;
        report->has_gap |= number > report->next_number;
        report->next_number = number + 1;
    }
    const char *type = json_text_in(record, "record");
    report->has_partial_output |= json_is_true(json_object_get(record, "partial"));
    if (text_equal(type, "message"))
        status_add_line(status, "%s", json_text_in(record, "text"));
    else if (text_equal(type, "output"))
        add_output(job, record, status);
    else if (text_equal(type, "error"))
        add_error(record, report, status);
    else if (text_equal(type, "failure"))
        add_failure(job, record, status);
    else if (text_equal(type, "buffer"))
        add_buffer(job, record, status);
    else if (text_equal(type, "start"))
        report->has_start = true;
    else if (text_equal(type, "end"))
        report->has_end = true;
}

void engine_report_add(struct engine_report *report, const struct job *job, char *line,
                       bool is_printed, struct merge_status *status)
{
    line = text_trim(line);
    AUTO_JSON json_t *record = json_loads(line, 0, NULL);
    bool is_dashes = !line[strspn(line, "-")];
    if (json_object_get(record, "record"))
        add_record(job, record, report, status);
    else if (is_printed && !is_dashes && report->launcher_lines.count < MAX_LAUNCHER_LINES)
        vec_append(&report->launcher_lines, xstrdup(line));
}
