#include "spank/job/status.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "spank/job/status_file.h"
#include "util/fs.h"
#include "util/text.h"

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

static void forget_failures(struct merge_status *status)
{
    vec_each (set, &status->failed) {
        free(set->output);
        free(set->error);
    }
    status->failed.count = 0;
    free(status->error);
    status->error = NULL;
}

void status_reopen(struct merge_status *status)
{
    status->fields.result = RESULT_PENDING;
    forget_failures(status);
    strings_free(&status->lines);
    status->lines = (strings){0};
}

void status_encode(const struct merge_status *status, struct buffer *encoded)
{
    put_struct(encoded, &status->fields, sizeof status->fields);
    put_string(encoded, status->error);
    vec_each (output, &status->outputs)
        put_string(encoded, *output);
    vec_each (set, &status->failed) {
        put_string(encoded, NULL);
        put_string(encoded, set->output);
        put_string(encoded, set->error);
    }
}

void status_decode(struct merge_status *status, struct bytes encoded)
{
    status->fields = *(const struct status_fields *)get_struct(&encoded, sizeof status->fields);
    const char *error = get_string(&encoded);
    status->error = error ? xstrdup(error) : NULL;
    while (encoded.size) {
        const char *output = get_string(&encoded);
        if (output) {
            vec_append(&status->outputs, xstrdup(output));
            continue;
        }
        struct failed_set set = {.output = xstrdup(get_string(&encoded))};
        set.error = xstrdup(get_string(&encoded));
        vec_append(&status->failed, set);
    }
}

const char *status_result_name(const struct merge_status *status)
{
    return result_names[status->fields.result];
}

/* A job of salloc or srun has no output file, so it gets one. */
static int open_log(const struct job *job)
{
    const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK;
    const char *log = job_getenv(job, SAVED_LOG);
    AUTO_FREE char *own_log = text_format("%s/h5concat-%s.out", job_work_dir(job), job->id);
    int fd = log ? open(log, flags) : -1;
    return fd >= 0 ? fd : open(own_log, flags | O_CREAT, 0666);
}

void status_write_lines(struct merge_status *status, const struct job *job)
{
    AUTO_CLOSE int log = status->lines.count && !job->has_terminal ? open_log(job) : -1;
    vec_each (line, &status->lines)
        dprintf(job->has_terminal ? STDERR_FILENO : log, "%s\n", *line);
    strings_free(&status->lines);
    status->lines = (strings){0};
}

/* A job that was merged unasked, and had nothing to merge, gets no status file. */
void status_tell_user(struct merge_status *status, const struct job *job)
{
    bool has_news =
        status->lines.count || status->fields.result != RESULT_NOTHING || job->is_requested;
    status_write_lines(status, job);
    if (has_news && status->fields.result != RESULT_PENDING && !status->is_of_array_task)
        status_file_write(status, job);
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
    forget_failures(status);
    free(status->failed.at);
    strings_free(&status->waiting);
    strings_free(&status->missing_tasks);
}
