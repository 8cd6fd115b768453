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

static const char *const result_names[] = {"pending", "nothing", "merged",
                                           "partial", "failed",  "skipped"};

void outcome_say(struct outcome *outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *line = text_vformat(format, arguments);
    va_end(arguments);
    vec_append(&outcome->lines, text_printable(line));
}

void outcome_fail(struct outcome *outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    free(outcome->error);
    outcome->error = text_vformat(format, arguments);
    va_end(arguments);
    outcome->facts.result = RESULT_FAILED;
    outcome_say(outcome, "h5concat: error: %s", outcome->error);
}

void outcome_encode(const struct outcome *outcome, struct buffer *encoded)
{
    put_struct(encoded, &outcome->facts, sizeof outcome->facts);
    put_string(encoded, outcome->error);
    vec_each (output, &outcome->outputs)
        put_string(encoded, *output);
}

void outcome_decode(struct outcome *outcome, struct bytes encoded)
{
    outcome->facts = *(const struct outcome_facts *)get_struct(&encoded, sizeof outcome->facts);
    const char *error = get_string(&encoded);
    outcome->error = error ? xstrdup(error) : NULL;
    while (encoded.size)
        vec_append(&outcome->outputs, xstrdup(get_string(&encoded)));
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

static void write_status(const struct outcome *outcome, const struct job *job)
{
    const struct outcome_facts *facts = &outcome->facts;
    json_t *outputs = json_array();
    vec_each (output, &outcome->outputs)
        json_array_append_new(outputs, text_to_json(*output));
    json_t *status = json_pack(
        "{ss si sI ss ss so sI sI sf sI so sI sI so so}", "format", "h5concat status", "version",
        STATUS_VERSION, "job", strtoll(job->id, NULL, 10), "result", result_names[facts->result],
        "stage", facts->is_from_step ? "step" : "epilog", "outputs", outputs, "bytes_in",
        (json_int_t)facts->bytes_in, "bytes_out", (json_int_t)facts->bytes_out, "seconds",
        (double)facts->milliseconds / 1000, "inputs_skipped", (json_int_t)facts->skipped_inputs,
        "copied_to", text_to_json(outcome->copied_to), "files_copied",
        (json_int_t)facts->files_copied, "files_left_in_buffer", (json_int_t)facts->files_left,
        "error", text_to_json(outcome->error), "retry", text_to_json(outcome->retry));

    AUTO_FREE char *path = text_format("%s/h5concat-%s.json", job_work_dir(job), job->id);
    AUTO_FREE char *draft = path_temporary(path);
    if (json_dump_file(status, draft, JSON_INDENT(1) | JSON_REAL_PRECISION(8)) != 0 ||
        (outcome->is_aside ? !rename_no_replace(draft, path) : rename(draft, path) != 0))
        unlink(draft);
    json_decref(status);
}

/* A job of salloc or srun has no output file, so it gets one. */
static void write_lines(const struct outcome *outcome, const struct job *job)
{
    const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK;
    const char *log = job_variable(job, RECORD_LOG);
    AUTO_FREE char *own_log = text_format("%s/h5concat-%s.out", job_work_dir(job), job->id);
    AUTO_CLOSE int fd = log ? open(log, flags) : -1;
    if (fd < 0)
        fd = open(own_log, flags | O_CREAT, 0666);
    vec_each (line, &outcome->lines)
        dprintf(fd, "%s\n", *line);
}

/* A job that was merged unasked, and had nothing to merge, is not troubled with it. */
void outcome_tell_user(const struct outcome *outcome, const struct job *job)
{
    if (outcome->lines.count)
        write_lines(outcome, job);
    if (outcome->lines.count || outcome->facts.result != RESULT_NOTHING || getenv(REQUEST_SWITCH))
        write_status(outcome, job);
}

void outcome_tell_admin(const struct outcome *outcome, const struct job *job)
{
    const struct outcome_facts *facts = &outcome->facts;
    openlog("h5concat", 0, LOG_DAEMON);
    syslog(facts->result == RESULT_FAILED || facts->files_left ? LOG_WARNING : LOG_INFO,
           "job=%s uid=%u result=%s stage=%s bytes_in=%" PRIu64 " bytes_out=%" PRIu64
           " seconds=%.2f copied=%" PRIu64 " left=%" PRIu64,
           job->id, (unsigned)getuid(), result_names[facts->result],
           facts->is_from_step ? "step" : "epilog", facts->bytes_in, facts->bytes_out,
           (double)facts->milliseconds / 1000, facts->files_copied, facts->files_left);
}

void outcome_free(struct outcome *outcome)
{
    strings_free(&outcome->outputs);
    strings_free(&outcome->lines);
    free(outcome->copied_to);
    free(outcome->retry);
    free(outcome->error);
}
