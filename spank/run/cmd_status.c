/* h5concat status: shows a job's status file or, until there is one, how far its live merge is. */
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "options/file_pattern.h"
#include "spank/job/status_file.h"
#include "spank/run/commands.h"
#include "util/fs.h"
#include "util/json.h"
#include "util/log.h"

enum {
    CONTROLLER_SECONDS = 10
};

/* The newest of the job's files in a folder. To be freed, or NULL. */
static char *find_file(const char *folder, const char *id)
{
    AUTO_FREE char *escaped = pattern_escape(folder);
    AUTO_FREE char *final = text_format("%s/" STATUS_FILE, escaped, id);
    AUTO_FREE char *of_plugin = text_format("%s/" PROGRESS_FILE, escaped, id, "");
    AUTO_FREE char *of_run = text_format("%s/" PROGRESS_FILE, escaped, id, ".*");
    glob_t found = {0};
    glob(final, 0, NULL, &found);
    glob(of_plugin, GLOB_APPEND, NULL, &found);
    glob(of_run, GLOB_APPEND, NULL, &found);
    const char *newest = NULL;
    struct file_id latest = {0}, file;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (file_id_read(found.gl_pathv[i], &file) && file.modified_ns >= latest.modified_ns) {
            latest = file;
            newest = found.gl_pathv[i];
        }
    }
    char *path = newest ? xstrdup(newest) : NULL;
    globfree(&found);
    return path;
}

static void print_names(const json_t *status, const char *key, const char *state)
{
    const json_t *names = json_object_get(status, key);
    for (size_t i = 0; i < json_array_size(names); i++)
        log_result("%-10s %s", state, json_text(json_array_get(names, i)));
}

static void print_missing_tasks(const json_t *status)
{
    const json_t *tasks = json_object_get(status, "missing_tasks");
    for (size_t i = 0; i < json_array_size(tasks); i++)
        log_result("%-10s task %lld", "missing", json_integer_value(json_array_get(tasks, i)));
}

static void print_status(const json_t *status)
{
    const char *result = json_text_in(status, "result");
    const json_t *failed = json_object_get(status, "failed");
    uint64_t files_left = json_count_in(status, "files_left_in_buffer");
    /* Release 0.1.0 counts only the files. */
    struct label left = files_left && !json_count_in(status, "bytes_in_buffer")
                            ? label_count(files_left, "file")
                            : label_bytes(json_count_in(status, "bytes_in_buffer"));
    log_result("job %" PRIu64 ": %s; %zu published, %zu waiting, %zu failed; %s in the buffers",
               json_count_in(status, "job"), text_equal(result, "pending") ? "live" : result,
               json_array_size(json_object_get(status, "outputs")),
               json_array_size(json_object_get(status, "waiting")), json_array_size(failed),
               left.text);
    print_names(status, "outputs", "published");
    print_names(status, "waiting", "waiting");
    for (size_t i = 0; i < json_array_size(failed); i++)
        log_result("%-10s %s: %s", "failed", json_text_in(json_array_get(failed, i), "output"),
                   json_text_in(json_array_get(failed, i), "error"));
    print_missing_tasks(status);
    if (*json_text_in(status, "error") && !json_array_size(failed))
        log_result("%-10s %s", "error", json_text_in(status, "error"));
    if (*json_text_in(status, "copied_to"))
        log_result("%-10s %s", "saved in", json_text_in(status, "copied_to"));
    if (*json_text_in(status, "retry"))
        log_result("%-10s %s", "retry", json_text_in(status, "retry"));
}

static bool show_file(const char *path)
{
    AUTO_JSON json_t *status = json_load_file(path, 0, NULL);
    if (!text_equal(json_text_in(status, "format"), "h5concat status")) {
        log_error("%s is no status file of h5concat; name one, or a job by its plain number, as "
                  "squeue -o %%A shows it",
                  path);
        return false;
    }
    print_status(status);
    return true;
}

static bool show(const char *job)
{
    int64_t id;
    if (!text_to_integer(job, 1, UINT32_MAX, &id))
        return show_file(job);
    AUTO_FREE char *path = find_file(".", job);
    if (path)
        return show_file(path);
    struct job_state state = slurm_api_job_state((uint32_t)id, CONTROLLER_SECONDS);
    path = state.is_known ? find_file(state.work_dir, job) : NULL;
    if (path)
        return show_file(path);
    if (state.is_running || state.is_suspended) {
        log_result(
            "job %s: running; nothing is published before its end, since it has no live merge",
            job);
        return true;
    }
    if (state.is_known)
        log_error("job %s has no status in %s; it is still to run or end, ran h5concat in another "
                  "folder, or is an array that waits for h5concat finish",
                  job, state.work_dir);
    else
        log_error("job %s has no status here, and Slurm does not know it; run this in the job's "
                  "working directory",
                  job);
    return false;
}

int cmd_status(const struct options *options)
{
    if (!options->inputs.count) {
        log_error("status needs the number of a job");
        return EXIT_USAGE;
    }
    bool ok = true;
    vec_each (job, &options->inputs)
        ok &= show(*job);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
