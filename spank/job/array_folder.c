#include "spank/job/array_folder.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/job/run_engine.h"
#include "spank/job/status_file.h"
#include "util/fs.h"
#include "util/h5_magic.h"
#include "util/id_table.h"
#include "util/json.h"
#include "util/paths.h"

enum {
    CONTROLLER_SECONDS = 10,
    MAX_TASK = 4000000, /* as Slurm has it */
    SECONDS_TO_STOP = 2,
};

/* Names need not be UTF-8. */
static json_t *to_hex(const char *text)
{
    AUTO_FREE char *hex = bytes_to_hex(bytes_of(text, text ? strlen(text) : 0));
    return json_string(hex);
}

static const char *from_hex(const json_t *json, const char *key, struct arena *arena)
{
    struct buffer text = {0};
    bytes_from_hex(json_text_in(json, key), &text);
    return arena_adopt(arena, buffer_take_text(&text));
}

bool array_request_write(const struct array_request *request, const char *folder)
{
    AUTO_FREE char *path = path_join(folder, ARRAY_REQUEST);
    AUTO_JSON json_t *json =
        json_pack("{ss si ss so so so so sI sI sI sI sI}", "format", "h5concat array", "version", 1,
                  "array", request->id, "work_dir_hex", to_hex(request->work_dir), "pattern_hex",
                  to_hex(request->pattern), "output_hex", to_hex(request->output), "options_hex",
                  to_hex(request->options), "count", (json_int_t)request->count, "least",
                  (json_int_t)request->least, "most", (json_int_t)request->most, "step",
                  (json_int_t)request->step, "ranks", (json_int_t)request->ranks);
    AUTO_FREE char *text = json_dumps(json, JSON_INDENT(1));
    AUTO_FREE char *temp_file = path_temporary(path);
    bool ok =
        access(path, F_OK) == 0 || (text && file_post(temp_file, bytes_of(text, strlen(text))) &&
                                    (rename_no_replace(temp_file, path) || errno == EEXIST));
    file_discard(temp_file);
    return ok;
}

bool array_request_read(struct array_request *request, const char *folder)
{
    AUTO_FREE char *path = path_join(folder, ARRAY_REQUEST);
    AUTO_JSON json_t *json = json_load_file(path, 0, NULL);
    struct arena *arena = &request->arena;
    request->id = arena_adopt(arena, xstrdup(json_text_in(json, "array")));
    request->work_dir = from_hex(json, "work_dir_hex", arena);
    request->pattern = from_hex(json, "pattern_hex", arena);
    request->output = from_hex(json, "output_hex", arena);
    request->options = from_hex(json, "options_hex", arena);
    request->count = (int64_t)json_count_in(json, "count");
    request->least = (int64_t)json_count_in(json, "least");
    request->most = (int64_t)json_count_in(json, "most");
    request->step = (int64_t)json_count_in(json, "step");
    request->ranks = (int64_t)json_count_in(json, "ranks");
    return json_count_in(json, "version") == 1 && *request->output && request->count > 0;
}

void array_request_free(struct array_request *request)
{
    arena_free(&request->arena);
}

static void list_in(const char *folder, const char *name, strings *names)
{
    AUTO_FREE char *path = path_join(folder, name);
    struct stat unused;
    file_stat_fresh(path, &unused); /* a network file system may remember an earlier listing */
    list_folder(path, names);
}

static void add_range(strings *tasks, int64_t least, int64_t most, int64_t step)
{
    for (int64_t task = least; step > 0 && task <= most && task <= MAX_TASK; task += step)
        argv_add(tasks, "%" PRId64, task);
}

/* "8-20:4,31%2" */
static void add_ranges(strings *tasks, char *rest)
{
    for (bool has_more = strspn(rest, DIGITS); has_more; has_more = *rest++ == ',') {
        int64_t least = strtoll(rest, &rest, 10);
        int64_t most = *rest == '-' ? strtoll(rest + 1, &rest, 10) : least;
        add_range(tasks, least, most, *rest == ':' ? strtoll(rest + 1, &rest, 10) : 1);
    }
}

static bool is_in(const struct id_table *table, const char *name)
{
    return id_table_find(table, name, strlen(name)) != NOT_FOUND;
}

static void add_all(struct id_table *table, const strings *names)
{
    vec_each (name, names)
        id_table_add(table, *name, strlen(*name));
}

enum array_state array_folder_state(const char *folder, const struct array_request *request,
                                    strings *tasks)
{
    AUTO_STRINGS strings done = {0};
    list_in(folder, ARRAY_DONE, &done);
    if ((int64_t)done.count >= request->count)
        return ARRAY_IS_OVER;
    AUTO_VEC array_record_list records = {0};
    if (!slurm_api_array((uint32_t)strtoul(request->id, NULL, 10), CONTROLLER_SECONDS, &records))
        return ARRAY_UNKNOWN;
    AUTO_STRINGS strings marks = {0};
    AUTO(id_table_free) struct id_table ended = {0};
    list_in(folder, ARRAY_ENDED, &marks);
    add_all(&ended, &marks);
    bool goes_on = false;
    vec_each (record, &records) {
        AUTO_FREE char *mark = text_format("%s.%" PRIu32, record->tasks, record->restarts);
        goes_on |= !record->is_over && !is_in(&ended, mark);
        add_ranges(tasks, record->tasks);
        free(record->tasks);
    }
    return goes_on ? ARRAY_GOES_ON : ARRAY_IS_OVER;
}

static int compare_tasks(const void *left, const void *right)
{
    return text_compare_numeric(*(char *const *)left, *(char *const *)right);
}

/* Of an uneven list, a task that never started is known only while the controller remembers it. */
static void find_missing(const char *folder, const struct array_request *request,
                         const strings *known_tasks, struct merge_status *status)
{
    AUTO_STRINGS strings done = {0};
    AUTO_STRINGS strings all = {0};
    list_in(folder, ARRAY_DONE, &done);
    list_in(folder, ARRAY_ENDED, &all);
    vec_each (mark, &all)
        (*mark)[strspn(*mark, DIGITS)] = '\0';
    vec_each (task, known_tasks)
        argv_add(&all, "%s", *task);
    bool is_even =
        request->step > 0 && (request->most - request->least) / request->step + 1 == request->count;
    add_range(&all, request->least, request->most,
              is_even ? request->step : request->most - request->least);
    vec_sort(&all, compare_tasks);

    AUTO(id_table_free) struct id_table told = {0};
    add_all(&told, &done);
    vec_each (task, &all) {
        if (!is_in(&told, *task))
            argv_add(&status->missing_tasks, "%s", *task);
        id_table_add(&told, *task, strlen(*task));
    }
    if ((int64_t)done.count < request->count)
        status->missing_task_count = (uint64_t)request->count - done.count;
}

char *array_folder_command(const char *folder, const struct job *job)
{
    AUTO_FREE char *engine = text_quote(job->settings.engine);
    AUTO_FREE char *quoted = text_quote(folder);
    return text_format("%s finish %s", engine, quoted);
}

/* The request goes first, since a task that comes late takes it as the sign that work is left. */
static void clear_bookkeeping(const char *folder)
{
    AUTO_FREE char *request = path_join(folder, ARRAY_REQUEST);
    AUTO_STRINGS strings marks = {0};
    AUTO_FREE char *step_failed = path_join(folder, ARRAY_STEP_FAILED);
    unlink(request);
    unlink(step_failed);
    list_in(folder, ARRAY_ENDED, &marks);
    vec_each (mark, &marks) {
        AUTO_FREE char *path = text_format("%s/" ARRAY_ENDED "/%s", folder, *mark);
        unlink(path);
    }
    remove_empty_folders(folder);
}

static void conclude(const char *folder, const struct job *job, struct merge_status *status)
{
    AUTO_FREE char *tasks = text_list(&status->missing_tasks);
    if (status->missing_task_count)
        status_add_line(status, "h5concat: notice: the output lacks %s of the array: %s%s",
                        label_count(status->missing_task_count, "task").text, tasks,
                        status->missing_tasks.count < status->missing_task_count
                            ? ", and some that never started"
                            : "");
    if (status->missing_task_count && status->fields.result == RESULT_MERGED)
        status->fields.result = RESULT_PARTIAL;
    if (status_needs_rescue(status)) {
        status->copied_to = xstrdup(folder);
        status->retry = array_folder_command(folder, job);
        status_add_line(status, "h5concat: the tasks' files are kept; to try again: %s",
                        status->retry);
        return;
    }
    if (status->missing_task_count) {
        status->copied_to = xstrdup(folder);
        status->retry = array_folder_command(folder, job);
        status_add_line(status,
                        "h5concat: the tasks' files are kept; delete %s if the partial output will "
                        "do, or requeue a missing task, or put its files in " ARRAY_DONE
                        "/TASK there "
                        "and run: %s",
                        folder, status->retry);
        return;
    }
    clear_bookkeeping(folder);
    AUTO_STRINGS strings rest = {0};
    list_files(folder, &rest);
    status->fields.files_copied = rest.count;
    status->copied_to = rest.count ? xstrdup(folder) : NULL;
    if (rest.count)
        status_add_line(status, "h5concat: %s keeps %s that no merge took", folder,
                        label_count(rest.count, "file").text);
}

/* The array as a job of its own, on this node, with what the merge needs of the task's variables.
 */
static struct job array_as_job(const struct array_request *request, const struct job *task)
{
    struct job array = *task;
    array.id = request->id;
    array.work_dir = request->work_dir;
    array.request = (struct request){.pattern = *request->pattern ? request->pattern : NULL,
                                     .options = request->options};
    array.state = (struct job_state){0};
    array.saved_env = (struct buffer){0};
    AUTO_STRINGS strings variables = {0};
    argv_add(&variables, "SLURM_NTASKS=%" PRId64, request->ranks);
    static const char *const kept[] = {"SLURM_JOB_CPUS_PER_NODE", "HDF5_PLUGIN_PATH",
                                       "H5CONCAT_PRESET_PATH"};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        argv_addenv(&variables, kept[i], job_getenv(task, kept[i]));
    argv_pack(argv_terminated(&variables), &array.saved_env);
    return array;
}

/* A task is done only if it left data files. So if it has none now, a merge has taken them. */
static bool was_merged_before(const char *done)
{
    AUTO_STRINGS strings tasks = {0};
    AUTO_STRINGS strings names = {0};
    list_folder(done, &tasks);
    AUTO_FREE char *first = tasks.count ? path_join(done, tasks.at[0]) : NULL;
    if (!first || !list_files(first, &names))
        return false;
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(first, *name);
        if (access(path, R_OK) != 0 || is_data_file(path))
            return false;
    }
    return true;
}

void array_folder_merge(const char *folder, const struct array_request *request,
                        const strings *known_tasks, const struct job *job,
                        struct merge_status *told)
{
    struct job array = array_as_job(request, job);
    AUTO(status_free) struct merge_status status = {0};
    status_file_read_earlier(&status, &array, folder);
    find_missing(folder, request, known_tasks, &status);
    AUTO_FREE char *done = path_join(folder, ARRAY_DONE);
    struct engine_work work = {.has_job_failed = status.missing_task_count > 0,
                               .has_outputs = was_merged_before(done),
                               .saved_folder = done,
                               .pattern = *request->pattern ? request->pattern : NULL,
                               .output = request->output,
                               .has_task_folders = true,
                               .keeps_inputs = status.missing_task_count > 0};
    AUTO_FREE char *step_failed = path_join(folder, ARRAY_STEP_FAILED);
    array.state.has_failed_step = access(step_failed, F_OK) == 0;
    if (status.missing_task_count == (uint64_t)request->count)
        status_fail(&status, "no task of the array has succeeded and left files, so there is "
                             "nothing to merge");
    else
        run_engine_here(&array, work, job->deadline - SECONDS_TO_STOP, &status);
    if (work.has_outputs && status.fields.result == RESULT_NOTHING) {
        status.fields.result = RESULT_MERGED;
        status_add_line(&status, "h5concat: notice: an earlier merge has written the output, and "
                                 "only the clearing up was left");
    }
    if (status.fields.result == RESULT_NOTHING)
        status_fail(&status, "the tasks' files form no set by themselves; give h5concat finish a "
                             "pattern for them, after the folder");
    conclude(folder, job, &status);
    status_file_write(&status, &array);
    buffer_free(&array.saved_env);

    told->fields.result = status.fields.result;
    vec_each (line, &status.lines)
        status_add_line(told, "%s", *line);
}
