#include "spank/job/status.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "util/fs.h"
#include "util/json.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    STATUS_VERSION = 1
};

static const char *const result_names[] = {
    [RESULT_PENDING] = "pending", [RESULT_NOTHING] = "nothing", [RESULT_MERGED] = "merged",
    [RESULT_PARTIAL] = "partial", [RESULT_FAILED] = "failed",   [RESULT_SKIPPED] = "skipped"};

void status_add_line(struct merge_status *status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *line = text_vformat(format, arguments);
    va_end(arguments);
    vec_append(&status->lines, text_printable(line));
}

void status_fail(struct merge_status *status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    free(status->error);
    status->error = text_vformat(format, arguments);
    va_end(arguments);
    status->fields.result = RESULT_FAILED;
    status_add_line(status, "h5concat: error: %s", status->error);
}

void status_encode(const struct merge_status *status, struct buffer *encoded)
{
    put_struct(encoded, &status->fields, sizeof status->fields);
    put_string(encoded, status->error);
    vec_each (output, &status->outputs)
        put_string(encoded, *output);
}

void status_decode(struct merge_status *status, struct bytes encoded)
{
    status->fields = *(const struct status_fields *)get_struct(&encoded, sizeof status->fields);
    const char *error = get_string(&encoded);
    status->error = error ? xstrdup(error) : NULL;
    while (encoded.size)
        vec_append(&status->outputs, xstrdup(get_string(&encoded)));
}

static json_t *with_question_marks(const char *text)
{
    AUTO_FREE char *ascii = xstrdup(text);
    for (char *c = ascii; *c; c++) {
        if ((unsigned char)*c >= 0x80)
            *c = '?';
    }
    return json_string(ascii);
}

static json_t *text_to_json(const char *text)
{
    return json_from_text(text, with_question_marks);
}

static void write_status(const struct merge_status *status, const struct job *job)
{
    const struct status_fields *fields = &status->fields;
    json_t *outputs = json_array();
    vec_each (output, &status->outputs)
        json_array_append_new(outputs, text_to_json(*output));
    json_t *json = json_pack(
        "{ss si sI ss ss so sI sI sf sI so sI sI so so}", "format", "h5concat status", "version",
        STATUS_VERSION, "job", strtoll(job->id, NULL, 10), "result", result_names[fields->result],
        "stage", fields->is_from_step ? "step" : "epilog", "outputs", outputs, "bytes_in",
        (json_int_t)fields->bytes_in, "bytes_out", (json_int_t)fields->bytes_out, "seconds",
        (double)fields->milliseconds / 1000, "inputs_skipped", (json_int_t)fields->skipped_inputs,
        "copied_to", text_to_json(status->copied_to), "files_copied",
        (json_int_t)fields->files_copied, "files_left_in_buffer", (json_int_t)fields->files_left,
        "error", text_to_json(status->error), "retry", text_to_json(status->retry));

    AUTO_FREE char *path = text_format("%s/h5concat-%s.json", job_work_dir(job), job->id);
    AUTO_FREE char *temp_file = path_temporary(path);
    bool ok = json_dump_file(json, temp_file, JSON_INDENT(1) | JSON_REAL_PRECISION(8)) == 0;
    if (ok && status->is_from_lone_node)
        ok = rename_no_replace(temp_file, path);
    else if (ok)
        ok = rename(temp_file, path) == 0;
    if (!ok)
        unlink(temp_file);
    json_decref(json);
}

/* A job of salloc or srun has no output file, so it gets one. */
static void write_lines(const struct merge_status *status, const struct job *job)
{
    const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK;
    const char *log = job_getenv(job, SAVED_LOG);
    AUTO_FREE char *own_log = text_format("%s/h5concat-%s.out", job_work_dir(job), job->id);
    AUTO_CLOSE int fd = log ? open(log, flags) : -1;
    if (fd < 0)
        fd = open(own_log, flags | O_CREAT, 0666);
    vec_each (line, &status->lines)
        dprintf(fd, "%s\n", *line);
}

/* A job that was merged unasked, and had nothing to merge, gets no status file. */
void status_tell_user(const struct merge_status *status, const struct job *job)
{
    if (status->lines.count)
        write_lines(status, job);
    if (status->fields.result == RESULT_PENDING)
        return;
    if (status->lines.count || status->fields.result != RESULT_NOTHING || job->is_requested)
        write_status(status, job);
}

void status_tell_admin(const struct merge_status *status, const struct job *job)
{
    const struct status_fields *fields = &status->fields;
    openlog("h5concat", 0, LOG_DAEMON);
    syslog(fields->result == RESULT_FAILED || fields->files_left ? LOG_WARNING : LOG_INFO,
           "job=%s uid=%u result=%s stage=%s bytes_in=%" PRIu64 " bytes_out=%" PRIu64
           " seconds=%.2f copied=%" PRIu64 " left=%" PRIu64,
           job->id, (unsigned)getuid(), result_names[fields->result],
           fields->is_from_step ? "step" : "epilog", fields->bytes_in, fields->bytes_out,
           (double)fields->milliseconds / 1000, fields->files_copied, fields->files_left);
}

void status_free(struct merge_status *status)
{
    strings_free(&status->outputs);
    strings_free(&status->lines);
    free(status->copied_to);
    free(status->retry);
    free(status->error);
}
