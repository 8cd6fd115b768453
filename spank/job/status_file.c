#include "spank/job/status_file.h"

#include <unistd.h>

#include "util/fs.h"
#include "util/json.h"
#include "util/paths.h"

enum {
    STATUS_VERSION = 1
};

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

static json_t *texts_to_json(const strings *texts)
{
    json_t *list = json_array();
    vec_each (text, texts)
        json_array_append_new(list, text_to_json(*text));
    return list;
}

static void add_sets(json_t *json, const struct merge_status *status)
{
    json_t *failed = json_array(), *tasks = json_array();
    vec_each (set, &status->failed)
        json_array_append_new(failed, json_pack("{so so}", "output", text_to_json(set->output),
                                                "error", text_to_json(set->error)));
    vec_each (task, &status->missing_tasks)
        json_array_append_new(tasks, json_integer(strtoll(*task, NULL, 10)));
    json_object_set_new(json, "failed", failed);
    json_object_set_new(json, "waiting", texts_to_json(&status->waiting));
    json_object_set_new(json, "bytes_in_buffer", json_integer((json_int_t)status->bytes_in_buffer));
    json_object_set_new(json, "missing_tasks", tasks);
    json_object_set_new(json, "missing_task_count",
                        json_integer((json_int_t)status->missing_task_count));
}

static bool has_set(const json_t *list, const char *output)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *set = json_array_get(list, i);
        if (text_equal(json_is_object(set) ? json_text_in(set, "output") : json_text(set), output))
            return true;
    }
    return false;
}

/* The sets of the job's earlier runs stay listed, unless this one knows better. */
static void keep_earlier_sets(json_t *json, const char *path)
{
    static const char *const keys[] = {"outputs", "failed"};
    AUTO_JSON json_t *earlier = json_load_file(path, 0, NULL);
    for (size_t k = 0; k < COUNT_OF(keys); k++) {
        const json_t *sets = json_object_get(earlier, keys[k]);
        for (size_t i = 0, kept = 0; i < json_array_size(sets); i++) {
            json_t *set = json_array_get(sets, i);
            const char *output = json_is_object(set) ? json_text_in(set, "output") : json_text(set);
            if (!has_set(json_object_get(json, keys[0]), output) &&
                !has_set(json_object_get(json, keys[1]), output))
                json_array_insert(json_object_get(json, keys[k]), kept++, set);
        }
    }
}

static char *status_path(const struct job *job)
{
    return text_format("%s/" STATUS_FILE, job_work_dir(job), job->id);
}

static void write_json(const struct merge_status *status, const struct job *job, const char *path)
{
    const struct status_fields *fields = &status->fields;
    AUTO_JSON json_t *json = json_pack(
        "{ss si sI ss ss so sI sI sf sI so sI sI so so}", "format", "h5concat status", "version",
        STATUS_VERSION, "job", strtoll(job->id, NULL, 10), "result", status_result_name(status),
        "stage", fields->is_from_step ? "step" : "epilog", "outputs",
        texts_to_json(&status->outputs), "bytes_in", (json_int_t)fields->bytes_in, "bytes_out",
        (json_int_t)fields->bytes_out, "seconds", (double)fields->milliseconds / 1000,
        "inputs_skipped", (json_int_t)fields->skipped_inputs, "copied_to",
        text_to_json(status->copied_to), "files_copied", (json_int_t)fields->files_copied,
        "files_left_in_buffer", (json_int_t)fields->files_left, "error",
        text_to_json(status->error), "retry", text_to_json(status->retry));
    add_sets(json, status);
    if (status->fields.result != RESULT_PENDING && job_getenv(job, "SLURM_JOB_ID") &&
        (job->tag || job_restarts(job)))
        keep_earlier_sets(json, path);

    AUTO_FREE char *temp_file = path_temporary(path);
    bool ok = json_dump_file(json, temp_file, JSON_INDENT(1) | JSON_REAL_PRECISION(8)) == 0;
    if (ok && status->is_from_lone_node)
        ok = rename_no_replace(temp_file, path);
    else if (ok)
        ok = rename(temp_file, path) == 0;
    if (!ok)
        unlink(temp_file);
}

static char *progress_path(const struct job *job)
{
    return text_format("%s/" PROGRESS_FILE, job_work_dir(job), job->id, job->tag ? job->tag : "");
}

void status_file_write(const struct merge_status *status, const struct job *job)
{
    AUTO_FREE char *path = status_path(job);
    write_json(status, job, path);
    status_file_forget_progress(job);
}

void status_file_forget_progress(const struct job *job)
{
    AUTO_FREE char *path = progress_path(job);
    if (job->request.live)
        unlink(path);
}

void status_file_write_progress(const struct merge_status *status, const struct job *job)
{
    AUTO_FREE char *path = progress_path(job);
    write_json(status, job, path);
}

static void read_outputs(struct merge_status *status, const json_t *json)
{
    const json_t *outputs = json_object_get(json, "outputs");
    for (size_t i = 0; i < json_array_size(outputs); i++)
        vec_append(&status->outputs, xstrdup(json_text(json_array_get(outputs, i))));
    status->fields.bytes_in = json_count_in(json, "bytes_in");
    status->fields.bytes_out = json_count_in(json, "bytes_out");
    status->fields.skipped_inputs = json_count_in(json, "inputs_skipped");
}

void status_file_read_progress(struct merge_status *status, const struct job *job)
{
    if (!job->request.live || status->outputs.count)
        return;
    AUTO_FREE char *path = progress_path(job);
    AUTO_JSON json_t *json = json_load_file(path, 0, NULL);
    read_outputs(status, json);
}

void status_file_read_earlier(struct merge_status *status, const struct job *job,
                              const char *folder)
{
    AUTO_FREE char *path = status_path(job);
    AUTO_JSON json_t *json = json_load_file(path, 0, NULL);
    if (text_equal(json_text_in(json, "result"), "failed") &&
        text_equal(json_text_in(json, "copied_to"), folder))
        read_outputs(status, json);
}
